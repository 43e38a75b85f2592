/* AArch64 encodings as records. Their memory operands are left to the recorder, which sees them happen. */
#pragma once

#include "trace/source.h"

/* An encoding outside the table gives an INSTRUCTION_UNDECODED record. `target` is 0 unless it is a direct branch. */
struct instruction aarch64_instruction(uint64_t pc, uint32_t encoding, uint64_t *target);
/* Sets the registers' roles. */
void aarch64_describe(struct trace_info *info);
