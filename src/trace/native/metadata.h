/* What a native trace holds beside its records: the description at its head, and the symbols near its end. */
#pragma once

#include "trace/native/bytes.h"
#include "trace/source.h"

/* Leaves out the length and the thread count, which the index has. */
void metadata_put_info(struct bytes *bytes, const struct trace_info *info);
bool metadata_take_info(struct cursor *cursor, struct trace_info *info);

enum { SYMBOLS_MAX_ROWS = 1 << 24 }; /* functions, objects and line rows together */

/* Fails, adding nothing, if the tables are over the format's limits. */
bool metadata_put_symbols(struct bytes *bytes, const struct symbols *symbols);
/* Fills a zeroed table, which the caller frees even on failure. */
bool metadata_take_symbols(struct cursor *cursor, struct symbols *symbols);
