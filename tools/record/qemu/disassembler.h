/* x86-64 and AArch64 instructions as records, without their memory operands, which are seen as they happen. */
#pragma once

#include "trace/source.h"

struct disassembler;

/* Also sets the register roles in `info`, whose ISA it reads. The error says what to install. */
struct disassembler *disassembler_open(struct trace_info *info, struct error *error);
/* Harmless on NULL. */
void disassembler_close(struct disassembler *disassembler);

struct disassembly {
    struct instruction record; /* INSTRUCTION_UNDECODED if it is not known */
    uint64_t target;           /* of a direct branch */
    uint8_t access_size;       /* where QEMU reports a wrong one; otherwise 0 */
};

struct disassembly disassemble(struct disassembler *disassembler, uint64_t pc, const uint8_t *bytes, size_t length);
