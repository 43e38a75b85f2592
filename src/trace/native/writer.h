/* Writes strata's own trace format, which docs/trace-format.md specifies. */
#pragma once

#include "trace/sink.h"

/* The first chunk holds this many records, and each later one eight times as many, up to the format's limit. So a
 * reader starts at once, and even a short recording that was interrupted has whole chunks. */
enum { NATIVE_FIRST_CHUNK_RECORDS = 1 << 18 };

struct trace_sink *native_create(const char *path, const struct trace_info *info, size_t first_chunk_records,
                                 struct warnings *warnings, struct error *error);
