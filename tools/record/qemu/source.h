/* An x86-64 or AArch64 program, run under QEMU, as a trace source. */
#pragma once

#include "record/elf_file.h"
#include "record/record.h"

struct trace_source *qemu_recorder_open(const struct record_options *options, const struct elf_file *program,
                                        struct error *error);
