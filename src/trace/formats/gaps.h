/* For the formats that give each access with a count of the instructions before it, and say no more about those. */
#pragma once

#include "trace/formats/text.h"

/* It must be the first thing in a reader's state. A line's last block is a tail of one of these runs, each of plain
 * instructions and then one access. */
struct gaps {
    uint64_t added; /* how many of a line's instructions a full builder has taken */
    struct instruction runs[ACCESS_STORE + 1][MAX_BLOCK_LENGTH], write_back;
    struct block plain;
};

enum { GAPS_ID_PLAIN = 2 * MAX_BLOCK_LENGTH + 1, GAPS_ID_WRITE_BACK, GAPS_PER_BLOCK = MAX_BLOCK_LENGTH - 1 };

static inline void gaps_start(struct gaps *gaps) {
    for (enum access_kind kind = ACCESS_LOAD; kind <= ACCESS_STORE; kind++)
        gaps->runs[kind][MAX_BLOCK_LENGTH - 1] =
            (struct instruction){.op = OP_MOVE, .operand_count = 1, .operands = {{.kind = kind}}};
    gaps->write_back = gaps->runs[ACCESS_STORE][MAX_BLOCK_LENGTH - 1];
    gaps->write_back.flags = INSTRUCTION_BARE;
    gaps->plain = (struct block){.code = gaps->runs[0], .id = GAPS_ID_PLAIN, .length = GAPS_PER_BLOCK};
}

/* A count mostly has one digit or two, in no order that a branch could learn. */
static ALWAYS_INLINE bool gaps_scan_count(const char **at, uint64_t *count) {
    uint64_t first = (uint8_t)((*at)[0] - '0'), second = (uint8_t)((*at)[1] - '0'), has_second = second < 10;
    if (UNLIKELY(first >= 10 || scan_is_digit((*at)[1 + has_second])))
        return scan_decimal(at, count);
    *count = first + ((9 * first + second) & -has_second);
    *at += 1 + has_second;
    return true;
}

static ALWAYS_INLINE bool gaps_add_block(struct builder *builder, const struct instruction *code, uint8_t length,
                                         uint32_t id, uint64_t address) {
    if (!builder_block(builder, (struct block){.code = code, .id = id, .address_count = 1, .length = length}))
        return false;
    *builder->address++ = address;
    return true;
}

/* Adds whole blocks of plain instructions until at most one block's worth of *count is left. */
static ALWAYS_INLINE bool gaps_add_most(struct reader *reader, uint64_t *count) {
    struct gaps *gaps = reader->state;
    if (*count > UINT32_MAX)
        return text_complain(reader, "the count of instructions is above the limit of 4294967295");
    if (reader->text.trial)
        *count = 0; /* they could fill millions of batches */
    while (UNLIKELY(gaps->added + GAPS_PER_BLOCK < *count)) {
        uint64_t blocks = builder_repeat(&reader->builder, &gaps->plain, (*count - gaps->added - 1) / GAPS_PER_BLOCK);
        if (!blocks)
            return false;
        gaps->added += blocks * GAPS_PER_BLOCK;
    }
    return true;
}

/* A parser's last step: `count` plain instructions, one that loads or stores, and perhaps a write-back. */
static ALWAYS_INLINE bool gaps_add(struct reader *reader, uint64_t count, enum access_kind kind, uint64_t address,
                                   const uint64_t *write_back) {
    struct gaps *gaps = reader->state;
    struct builder *builder = &reader->builder;
    if (!gaps_add_most(reader, &count))
        return false;
    uint8_t length = (uint8_t)(count + 1 - gaps->added);
    if (length && !gaps_add_block(builder, &gaps->runs[kind][MAX_BLOCK_LENGTH - length], length,
                                  kind * MAX_BLOCK_LENGTH + length, address))
        return false;
    if (write_back && !gaps_add_block(builder, &gaps->write_back, 1, GAPS_ID_WRITE_BACK, *write_back)) {
        gaps->added = count + 1;
        return false;
    }
    gaps->added = 0;
    return true;
}

/* The same for a line with no access. */
static inline bool gaps_add_plain(struct reader *reader, uint64_t count) {
    struct gaps *gaps = reader->state;
    if (!gaps_add_most(reader, &count))
        return false;
    uint8_t length = (uint8_t)(count - gaps->added);
    struct block rest = {.code = gaps->runs[0], .id = GAPS_ID_WRITE_BACK + length, .length = length};
    if (length && !builder_block(&reader->builder, rest))
        return false;
    gaps->added = 0;
    return true;
}
