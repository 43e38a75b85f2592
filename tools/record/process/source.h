/* The recorder for RV64 programs. */
#pragma once

#include "record/elf_file.h"
#include "record/record.h"

/* `program` may be closed afterwards. */
struct trace_source *riscv_recorder_open(const struct record_options *options, const struct elf_file *program,
                                         struct error *error);
