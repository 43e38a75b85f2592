/* For the formats that log RISC-V encodings and the accesses they made: turns each step into records. */
#pragma once

#include "trace/formats/builder.h"
#include "trace/riscv.h"

enum { RISCV_MEMO_BITS = 12, RISCV_ACCESSES_MAX = 1 << 16 };

/* A zeroed one needs only its `xlen`. */
struct riscv_steps {
    unsigned xlen;
    struct logged_access {
        uint64_t address;
        uint16_t size; /* used only if the encoding gives none */
        uint8_t kind;
    } * accesses; /* of the step in hand */
    size_t access_count, access_capacity;
    size_t added; /* how much of that step a full builder has taken: the instruction, then each access */
    struct instruction memo[1 << RISCV_MEMO_BITS];
};

static ALWAYS_INLINE const struct instruction *riscv_steps_decode(struct riscv_steps *steps, uint32_t encoding) {
    struct instruction *known = &steps->memo[encoding * UINT32_C(0x9e3779b1) >> (32 - RISCV_MEMO_BITS)];
    if (UNLIKELY(known->encoding != encoding || !known->length))
        *known = riscv_instruction(0, encoding, steps->xlen);
    return known;
}

void riscv_steps_note_access(struct riscv_steps *steps, enum access_kind kind, uint64_t size, uint64_t address);
bool riscv_steps_add_accesses(struct riscv_steps *steps, struct builder *builder, uint64_t pc,
                              const struct instruction *decoded);

/* Adds the instruction alone, with no operands. */
static ALWAYS_INLINE bool riscv_steps_add_instruction(struct builder *builder, uint64_t pc,
                                                      const struct instruction *decoded) {
    struct instruction *instruction = builder_instruction(builder, pc, decoded->length);
    if (!instruction)
        return false;
    *instruction = *decoded;
    instruction->pc = pc;
    instruction->operand_count = instruction->address_source_count = 0;
    instruction->operands[0] = (struct operand){0};
    return true;
}

/* Adds an instruction and the noted accesses. If the builder fills, repeat the call with the same step. */
static ALWAYS_INLINE bool riscv_steps_add(struct riscv_steps *steps, struct builder *builder, uint64_t pc,
                                          const struct instruction *decoded) {
    return steps->access_count ? riscv_steps_add_accesses(steps, builder, pc, decoded)
                               : riscv_steps_add_instruction(builder, pc, decoded);
}

void riscv_steps_free(struct riscv_steps *steps);
