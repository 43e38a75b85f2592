/* Finds a format by its name or by the start of a file. */
#pragma once

#include "trace/formats/reader.h"

/* Ignores letter case, and checks any columns after a colon. The error lists the names. */
const struct format *format_named(const char *name, struct error *error);

/* The window must be full. On failure, *familiar says whether the file is nonetheless some kind of trace. */
const struct format *format_recognise(const struct input *input, bool *familiar, struct error *error);
