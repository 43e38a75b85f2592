/* Gathers a reader's records into a batch. The blocks carry id 0: their records are written afresh for each batch.
 *
 * A call that adds something may refuse, and then sets `full`: the reader stops, and repeats the call once the batch
 * has been taken. It refuses only where a block would begin, so an instruction is never parted from its operands and
 * the same code is always cut into the same blocks. */
#pragma once

#include "trace/record.h"

enum { BUILDER_BATCH = 256, BUILDER_RECORDS = BUILDER_BATCH + MAX_BLOCK_LENGTH };

struct builder {
    /* The first free item of each array. The last block's counts are filled in when it ends. */
    struct block *block;
    struct instruction *record;
    uint64_t *address;
    const uint64_t *block_addresses; /* the last block's first; NULL once it has ended */
    /* How far instructions, or bare records, can go on in the last block; `records` if it takes none. */
    const struct instruction *instruction_limit, *bare_limit;
    uint64_t next_pc;
    uint32_t operand_room; /* of the last instruction */
    uint32_t thread;
    bool full;
    struct block blocks[BUILDER_BATCH];
    struct instruction records[BUILDER_RECORDS];
    uint64_t addresses[BUILDER_RECORDS * MAX_OPERANDS], times[BUILDER_RECORDS * MAX_OPERANDS];
};

static ALWAYS_INLINE void builder_end_block(struct builder *builder) {
    if (builder->block_addresses) {
        struct block *block = builder->block - 1;
        block->length = (uint8_t)(builder->record - block->code);
        block->address_count = (uint16_t)(builder->address - builder->block_addresses);
    }
    builder->block_addresses = NULL;
    builder->instruction_limit = builder->bare_limit = builder->records;
    builder->operand_room = 0;
}

/* Makes a builder whose fields before the arrays are zero, or whose batch has been taken, ready. */
static inline void builder_start(struct builder *builder) {
    builder_end_block(builder);
    builder->block = builder->blocks;
    builder->record = builder->records;
    builder->address = builder->addresses;
    builder->full = false;
}

/* Hands over what has been gathered, and starts again. */
static inline void builder_take(struct builder *builder, bool timed, struct batch *batch) {
    *batch = (struct batch){
        .blocks = builder->blocks,
        .block_count = (size_t)(builder->block - builder->blocks),
        .addresses = builder->addresses,
        .times = timed ? builder->times : NULL,
        .address_count = (size_t)(builder->address - builder->addresses),
        .thread = builder->thread,
    };
    builder_start(builder);
}

/* Adds a whole block whose records lie elsewhere; if it has an id, they must last as long as the reader. The caller
 * adds its addresses. */
static ALWAYS_INLINE bool builder_block(struct builder *builder, struct block block) {
    if (UNLIKELY(builder->record >= builder->records + BUILDER_BATCH ||
                 builder->block == builder->blocks + BUILDER_BATCH)) {
        builder->full = true;
        return false;
    }
    builder_end_block(builder);
    *builder->block++ = block;
    return true;
}

/* Adds up to `count` copies of such a block, which has no addresses, and returns how many. It is twice as
 * fast as adding each. */
static inline uint64_t builder_repeat(struct builder *builder, const struct block *block, uint64_t count) {
    if (!builder_block(builder, *block))
        return 0;
    struct block *first = builder->block - 1;
    count = min_u64(count, (uint64_t)(builder->blocks + BUILDER_BATCH - first));
    for (uint64_t i = 1; i < count; i++)
        first[i] = *block;
    builder->block = first + count;
    return count;
}

/* Adds a block for the caller to fill in, with room for the records and addresses of the longest, or returns NULL. */
static ALWAYS_INLINE struct block *builder_long_block(struct builder *builder) {
    builder->full = builder->address - builder->addresses >= (ptrdiff_t)BUILDER_BATCH * MAX_OPERANDS;
    return !builder->full && builder_block(builder, (struct block){0}) ? builder->block - 1 : NULL;
}

static ALWAYS_INLINE bool builder_begin_block(struct builder *builder, const struct instruction **limit) {
    if (!builder_block(builder, (struct block){.code = builder->record}))
        return false;
    builder->block_addresses = builder->address;
    *limit = builder->record + MAX_BLOCK_LENGTH;
    return true;
}

/* Adds an instruction for the caller to complete, or returns NULL. */
static ALWAYS_INLINE struct instruction *builder_instruction(struct builder *builder, uint64_t pc, unsigned length) {
    if ((builder->record >= builder->instruction_limit || (pc != builder->next_pc && length)) &&
        !builder_begin_block(builder, &builder->instruction_limit))
        return NULL;
    builder->operand_room = MAX_OPERANDS;
    builder->next_pc = pc + length;
    struct instruction *instruction = builder->record++;
    *instruction = (struct instruction){.pc = pc, .length = (uint8_t)length};
    return instruction;
}

/* Gives the outcome of the last instruction, which is a branch. Its operands may still follow. */
static ALWAYS_INLINE void builder_branch(struct builder *builder, bool taken, uint64_t target) {
    builder->block[-1].taken = taken;
    builder->block[-1].target = taken ? target : 0;
    builder->instruction_limit = builder->records;
}

/* Adds an access that belongs to no instruction. */
static ALWAYS_INLINE bool builder_bare(struct builder *builder, uint64_t pc, enum access_kind kind, unsigned size,
                                       uint64_t address) {
    if (UNLIKELY(builder->record >= builder->bare_limit) && !builder_begin_block(builder, &builder->bare_limit))
        return false;
    *builder->address++ = address;
    *builder->record++ = (struct instruction){
        .pc = pc,
        .op = OP_MOVE,
        .flags = INSTRUCTION_BARE,
        .operand_count = 1,
        .operands = {{.size = size, .kind = kind}},
    };
    return true;
}

/* Adds an operand to the last instruction, which must have room for it. */
static ALWAYS_INLINE void builder_operand(struct builder *builder, enum access_kind kind, unsigned size,
                                          uint64_t address) {
    struct instruction *instruction = builder->record - 1;
    unsigned position = MAX_OPERANDS - builder->operand_room--;
    *builder->address++ = address;
    instruction->operands[position] = (struct operand){.size = size, .kind = kind};
    instruction->operand_count = (uint8_t)(position + 1);
}

/* Adds an access as an operand if it can be one, and otherwise as a bare record with this PC. */
static ALWAYS_INLINE bool builder_access(struct builder *builder, uint64_t pc, enum access_kind kind, unsigned size,
                                         uint64_t address) {
    if (!builder->operand_room)
        return builder_bare(builder, pc, kind, size, address);
    builder_operand(builder, kind, size, address);
    return true;
}

/* Gives the time of the last access. */
static ALWAYS_INLINE void builder_time(struct builder *builder, uint64_t time) {
    builder->times[builder->address - 1 - builder->addresses] = time;
}

/* What follows belongs to this thread. */
static ALWAYS_INLINE bool builder_thread(struct builder *builder, uint32_t thread) {
    if (LIKELY(thread == builder->thread))
        return true;
    if (builder->block > builder->blocks) {
        builder->full = true;
        return false;
    }
    builder->thread = thread;
    return true;
}
