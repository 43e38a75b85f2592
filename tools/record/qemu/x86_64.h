/* x86-64 instructions as records, without their memory operands, which are seen as they happen. */
#pragma once

#include "base/map.h"
#include "trace/source.h"

struct disassembly {
    struct instruction record; /* INSTRUCTION_UNDECODED if it is not known */
    uint64_t target;           /* of a direct branch */
    uint8_t access_size;       /* where QEMU reports a wrong one; otherwise 0 */
};

/* A zeroed one is ready. */
struct x86_64_decoder {
    struct map rules; /* by table and mnemonic: the value found, plus 1 */
};

struct disassembly x86_64_disassemble(struct x86_64_decoder *decoder, uint64_t pc, const uint8_t *bytes, size_t length);
void x86_64_decoder_free(struct x86_64_decoder *decoder);

/* Sets the registers' roles. */
void x86_64_describe(struct trace_info *info);
