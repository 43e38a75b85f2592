/* More ways into trace_open: from bytes that are already open, and questions about paths and formats. */
#pragma once

#include "trace/input.h"
#include "trace/source.h"

/* Owns the unread input, also on failure. */
struct trace_source *trace_open_input(struct input *input, const struct trace_options *options, struct error *error);

/* Whether a path is a folder that holds the threads of one trace. */
bool trace_is_folder(const char *path);

/* Whether a file starts like a trace, even one that is damaged, ambiguous or of a kind that is refused by name. It
 * reads at most INPUT_WINDOW_MAX unpacked bytes. */
bool trace_is_likely(const char *path);

/* Fails, listing the formats, unless --from accepts this name. */
bool trace_check_format(const char *name, struct error *error);
