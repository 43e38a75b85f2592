/* Reads strata's own trace format, which docs/trace-format.md specifies. */
#pragma once

#include "trace/input.h"
#include "trace/source.h"

/* Whether a file that begins with these bytes is a native trace, even one that is cut or damaged in its magic. */
bool native_recognise(const uint8_t *bytes, size_t size);

/* Owns the unread input, also on failure. */
struct trace_source *native_open(const char *path, struct input *input, const struct trace_options *options,
                                 struct error *error);

/* Reads a trace that may be cut or damaged, as far as its chunks are whole. The fault becomes a warning, unless no
 * chunk is whole. */
struct trace_source *native_salvage(const char *path, struct warnings *warnings, struct error *error);
