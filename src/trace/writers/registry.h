/* The formats that trace_create writes, by name. */
#pragma once

#include "base/error.h"

/* Fails, listing the formats, unless --to accepts this name. */
bool trace_check_output_format(const char *name, struct error *error);
