/* The words for a trace's enumerations, as dumps and statistics spell them. */
#pragma once

#include "trace/source.h"

extern const char *const op_class_names[OP_CLASS_COUNT];
extern const char *const branch_kind_names[BRANCH_KIND_COUNT];
extern const char *const access_kind_names[ACCESS_KIND_COUNT];
extern const char *const trace_isa_names[ISA_COUNT];
