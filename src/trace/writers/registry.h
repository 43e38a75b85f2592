/* The formats that trace_create writes, by name. */
#pragma once

#include "base/output_kind.h"

/* Fails, listing the formats, unless --to accepts this name. */
bool trace_check_output_format(const char *name, struct error *error);
/* The kind of file that trace_create would write. */
enum output_kind trace_output_kind(const char *path, const char *format);
