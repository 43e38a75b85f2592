/* For the formats that log RISC-V encodings and the accesses they made: turns each step into records. */
#pragma once

#include "trace/formats/builder.h"
#include "trace/riscv.h"

enum { RISCV_MEMO_BITS = 12, RISCV_ACCESSES_MAX = 8192 };
#define RISCV_TOO_MANY_ACCESSES "one instruction makes more accesses than the limit of 8192"

/* A zeroed one needs only its `xlen`. */
struct riscv_steps {
    unsigned xlen;
    struct logged_access {
        uint64_t address;
        uint16_t size;
        uint8_t kind;
    } accesses[RISCV_ACCESSES_MAX]; /* of the step in hand */
    size_t access_count;
    size_t added; /* how much of that step a full builder has taken: the instruction, then each access */
    struct instruction memo[1 << RISCV_MEMO_BITS];
};

static ALWAYS_INLINE const struct instruction *riscv_steps_decode(struct riscv_steps *steps, uint32_t encoding) {
    struct instruction *known = &steps->memo[encoding * UINT32_C(0x9e3779b1) >> (32 - RISCV_MEMO_BITS)];
    if (UNLIKELY(known->encoding != encoding || !known->length))
        *known = riscv_instruction(0, encoding, steps->xlen);
    return known;
}

/* The size counts only if the encoding gives none. */
static ALWAYS_INLINE void riscv_steps_note_access(struct riscv_steps *steps, enum access_kind kind, uint64_t size,
                                                  uint64_t address) {
    steps->accesses[steps->access_count++] = (struct logged_access){address, min_u64(size, MAX_ACCESS_SIZE), kind};
}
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
    if (!steps->access_count)
        return riscv_steps_add_instruction(builder, pc, decoded);
    if (UNLIKELY(steps->access_count > 1 || !decoded->operand_count))
        return riscv_steps_add_accesses(steps, builder, pc, decoded);
    if (!riscv_steps_add_instruction(builder, pc, decoded))
        return false;
    builder->record[-1].address_source_count = decoded->address_source_count;
    builder_operand(builder, steps->accesses[0].kind, decoded->operands[0].size, steps->accesses[0].address);
    steps->access_count = 0;
    return true;
}
