#include "trace/native/code.h"

/* A record's first number, from the lowest bit: class, branch kind, flags, and which optional fields follow. */
enum {
    BRANCH_SHIFT = 5,
    FLAGS_SHIFT = 9,
    HAS_GAP = 1 << 11,
    HAS_LENGTH = 1 << 12,
    HAS_ENCODING = 1 << 13,
    KIND_MAX = (1 << 14) - 1,
    OPERAND_KIND_BITS = 3,
};
_Static_assert(OP_CLASS_COUNT <= 1 << BRANCH_SHIFT && BRANCH_KIND_COUNT <= 1 << (FLAGS_SHIFT - BRANCH_SHIFT) &&
                   ACCESS_KIND_COUNT <= 1 << OPERAND_KIND_BITS,
               "the enumerations fit their fields");

static void put_record(struct bytes *bytes, const struct instruction *record, uint64_t gap) {
    put_number(bytes, record->op | record->branch << BRANCH_SHIFT | record->flags << FLAGS_SHIFT | (gap ? HAS_GAP : 0) |
                          (record->length ? HAS_LENGTH : 0) | (record->encoding ? HAS_ENCODING : 0));
    if (record->length)
        put_byte(bytes, record->length);
    put_byte(bytes, record->source_count | record->address_source_count << 4);
    put_byte(bytes, record->destination_count | record->operand_count << 4);
    for (unsigned i = 0; i < record->operand_count; i++)
        put_number(bytes, record->operands[i].kind | record->operands[i].size << OPERAND_KIND_BITS);
    put_bytes(bytes, record->sources, record->source_count);
    put_bytes(bytes, record->destinations, record->destination_count);
    if (record->encoding)
        put_number(bytes, record->encoding);
    if (gap)
        put_difference(bytes, gap);
}

void code_put(struct bytes *bytes, const struct instruction *code, unsigned length) {
    for (unsigned i = 0; i < length; i++)
        put_record(bytes, &code[i], i ? code[i].pc - code_end(code, i) : 0);
}

static void take_lists(struct cursor *cursor, struct instruction *record) {
    uint8_t sources = take_byte(cursor), others = take_byte(cursor);
    if ((sources & 15) > MAX_SOURCES || sources >> 4 > (sources & 15) || (others & 15) > MAX_DESTINATIONS ||
        others >> 4 > MAX_OPERANDS)
        sources = others = cursor_fail(cursor);
    record->source_count = sources & 15;
    record->address_source_count = sources >> 4;
    record->destination_count = others & 15;
    record->operand_count = others >> 4;
    for (unsigned i = 0; i < record->operand_count; i++) {
        unsigned operand = take_at_most(cursor, (MAX_ACCESS_SIZE + 1U) << OPERAND_KIND_BITS);
        record->operands[i] = (struct operand){operand >> OPERAND_KIND_BITS, operand & low_mask(OPERAND_KIND_BITS)};
        cursor->failed |= record->operands[i].kind >= ACCESS_KIND_COUNT;
    }
    take_bytes(cursor, record->sources, record->source_count);
    take_bytes(cursor, record->destinations, record->destination_count);
}

static void take_record(struct cursor *cursor, uint64_t expected_pc, struct instruction *record) {
    unsigned kind = take_at_most(cursor, KIND_MAX);
    record->op = kind & low_mask(BRANCH_SHIFT);
    record->branch = (kind & low_mask(FLAGS_SHIFT)) >> BRANCH_SHIFT;
    record->flags = (kind & (HAS_GAP - 1)) >> FLAGS_SHIFT;
    cursor->failed |= record->op >= OP_CLASS_COUNT || record->branch >= BRANCH_KIND_COUNT;
    record->length = kind & HAS_LENGTH ? take_byte(cursor) : 0;
    take_lists(cursor, record);
    record->encoding = kind & HAS_ENCODING ? take_at_most(cursor, UINT32_MAX) : 0;
    record->pc = expected_pc + (kind & HAS_GAP ? take_difference(cursor) : 0);
}

unsigned code_take(struct cursor *cursor, uint64_t first_pc, struct instruction *code, unsigned length) {
    struct cursor local = *cursor; /* so that the byte stores below cannot alias it */
    unsigned operands = 0;
    for (unsigned i = 0; i < length; i++) {
        take_record(&local, i ? code_end(code, i) : first_pc, &code[i]);
        operands += code[i].operand_count;
        local.failed |= (code[i].branch && i + 1 < length) || ((code[i].flags ^ code->flags) & INSTRUCTION_BARE);
    }
    *cursor = local;
    return operands;
}
