/* Gathers a reader's records into a batch. The blocks carry id 0: their records are written afresh for each batch.
 *
 * A call that adds something may refuse, and then sets `full`: the reader stops, and repeats the call once the batch
 * has been taken. It refuses only where a block would begin, so an instruction is never parted from its operands and
 * the same code is always cut into the same blocks. */
#pragma once

#include "trace/record.h"

enum { BUILDER_BATCH = 512, BUILDER_RECORDS = BUILDER_BATCH + MAX_BLOCK_LENGTH };

struct builder {
    size_t record_count, block_count, address_count;
    /* How many more instructions or bare records the last block can take, and operands the last instruction. */
    uint32_t instruction_room, bare_room, operand_room;
    uint32_t thread;
    bool full;
    uint64_t next_pc;
    struct block blocks[BUILDER_RECORDS];
    struct instruction records[BUILDER_RECORDS];
    uint64_t addresses[BUILDER_RECORDS * MAX_OPERANDS], times[BUILDER_RECORDS * MAX_OPERANDS];
};

static inline void builder_end_block(struct builder *builder) {
    builder->instruction_room = builder->bare_room = builder->operand_room = 0;
}

/* Hands over what has been gathered, and starts again. */
static inline void builder_take(struct builder *builder, bool timed, struct batch *batch) {
    *batch = (struct batch){
        .blocks = builder->blocks,
        .block_count = builder->block_count,
        .addresses = builder->addresses,
        .times = timed ? builder->times : NULL,
        .address_count = builder->address_count,
        .thread = builder->thread,
    };
    builder->record_count = builder->block_count = builder->address_count = 0;
    builder->full = false;
    builder_end_block(builder);
}

static ALWAYS_INLINE struct block *builder_last_block(struct builder *builder) {
    return &builder->blocks[builder->block_count - 1];
}

/* Adds an empty block, which the caller must fill. */
static ALWAYS_INLINE bool builder_begin_block(struct builder *builder) {
    if (UNLIKELY(builder->record_count >= BUILDER_BATCH || builder->block_count >= BUILDER_BATCH)) {
        builder->full = true;
        return false;
    }
    builder->blocks[builder->block_count++] = (struct block){.code = &builder->records[builder->record_count]};
    builder_end_block(builder);
    return true;
}

/* Adds an instruction for the caller to complete, or returns NULL. */
static ALWAYS_INLINE struct instruction *builder_instruction(struct builder *builder, uint64_t pc, unsigned length) {
    if (!builder->instruction_room || (length && pc != builder->next_pc)) {
        if (!builder_begin_block(builder))
            return NULL;
        builder->instruction_room = MAX_BLOCK_LENGTH;
    }
    builder->instruction_room--;
    builder->operand_room = MAX_OPERANDS;
    builder->next_pc = pc + length;
    builder_last_block(builder)->length++;
    struct instruction *instruction = &builder->records[builder->record_count++];
    *instruction = (struct instruction){.pc = pc, .length = (uint8_t)length};
    return instruction;
}

/* Gives the outcome of the last instruction, which is a branch. Its operands may still follow. */
static ALWAYS_INLINE void builder_branch(struct builder *builder, bool taken, uint64_t target) {
    struct block *block = builder_last_block(builder);
    block->taken = taken;
    block->target = taken ? target : 0;
    builder->instruction_room = 0;
}

/* Adds an access that belongs to no instruction. */
static ALWAYS_INLINE bool builder_bare(struct builder *builder, uint64_t pc, enum access_kind kind, unsigned size,
                                       uint64_t address) {
    if (UNLIKELY(!builder->bare_room)) {
        if (!builder_begin_block(builder))
            return false;
        builder->bare_room = MAX_BLOCK_LENGTH;
    }
    builder->bare_room--;
    struct block *block = builder_last_block(builder);
    block->length++;
    block->address_count++;
    builder->addresses[builder->address_count++] = address;
    builder->records[builder->record_count++] = (struct instruction){.pc = pc,
                                                                     .op = OP_MOVE,
                                                                     .flags = INSTRUCTION_BARE,
                                                                     .operand_count = 1,
                                                                     .operands = {{.size = size, .kind = kind}}};
    return true;
}

/* Adds an operand to the last instruction, which must have room for it. */
static ALWAYS_INLINE void builder_operand(struct builder *builder, enum access_kind kind, unsigned size,
                                          uint64_t address) {
    struct instruction *instruction = &builder->records[builder->record_count - 1];
    unsigned position = MAX_OPERANDS - builder->operand_room--;
    builder_last_block(builder)->address_count++;
    builder->addresses[builder->address_count++] = address;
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
    builder->times[builder->address_count - 1] = time;
}

/* What follows belongs to this thread. */
static ALWAYS_INLINE bool builder_thread(struct builder *builder, uint32_t thread) {
    if (thread != builder->thread && builder->block_count) {
        builder->full = true;
        return false;
    }
    builder->thread = thread;
    return true;
}
