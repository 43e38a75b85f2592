#include "trace/native/code.h"

/* A record's first number, from the lowest bit: class, branch kind, flags, and which optional fields follow. */
enum {
    BRANCH_SHIFT = 5,
    FLAGS_SHIFT = 9,
    HAS_GAP = 1 << 11,
    HAS_LENGTH = 1 << 12,
    HAS_BYTES = 1 << 13,
    /* Version 1 ends here. Few records have the rest, so most still start with two bytes. */
    MORE_FLAGS_SHIFT = 14,
    STEPPED_SHIFT = 16,
    HAS_EXTENSION = 1 << 21,
    KIND_MAX = (1 << 22) - 1,
    FIRST_FLAGS = INSTRUCTION_BARE | INSTRUCTION_UNDECODED,
    MORE_FLAGS = INSTRUCTION_COPIES | INSTRUCTION_REPEATS,
    OPERAND_KIND_BITS = 3,
};
_Static_assert(OP_CLASS_COUNT <= 1 << BRANCH_SHIFT && BRANCH_KIND_COUNT <= 1 << (FLAGS_SHIFT - BRANCH_SHIFT) &&
                   ACCESS_KIND_COUNT <= 1 << OPERAND_KIND_BITS,
               "the enumerations fit their fields");

/* Never fewer than `encoding` has, whatever the length says. */
static unsigned stored_bytes(const struct instruction *record) {
    return (unsigned)min_u64(max_u64(record->length, sizeof record->encoding), MAX_INSTRUCTION_BYTES);
}

static void put_record(struct bytes *bytes, const struct instruction *record, uint64_t gap) {
    bool has_bytes = instruction_has_bytes(record);
    put_number(bytes, record->op | record->branch << BRANCH_SHIFT | (record->flags & FIRST_FLAGS) << FLAGS_SHIFT |
                          (gap ? HAS_GAP : 0) | (record->length ? HAS_LENGTH : 0) | (has_bytes ? HAS_BYTES : 0) |
                          (record->flags & MORE_FLAGS) / INSTRUCTION_COPIES << MORE_FLAGS_SHIFT |
                          record->stepped << STEPPED_SHIFT);
    if (record->length)
        put_byte(bytes, record->length);
    put_byte(bytes, record->source_count | record->address_source_count << 4);
    put_byte(bytes, record->destination_count | record->operand_count << 4);
    for (unsigned i = 0; i < record->operand_count; i++)
        put_number(bytes, record->operands[i].kind | record->operands[i].size << OPERAND_KIND_BITS);
    put_bytes(bytes, record->sources, record->source_count);
    put_bytes(bytes, record->destinations, record->destination_count);
    if (has_bytes)
        put_bytes(bytes, record->bytes, stored_bytes(record));
    if (gap)
        put_difference(bytes, gap);
}

void code_put(struct bytes *bytes, const struct instruction *code, unsigned length) {
    for (unsigned i = 0; i < length; i++)
        put_record(bytes, &code[i], i ? code[i].pc - code_end(code, i) : 0);
}

/* A call of memcpy would cost more than these few bytes. */
static ALWAYS_INLINE void take_few(struct cursor *cursor, uint8_t *bytes, unsigned count) {
    for (unsigned i = 0; i < count; i++)
        bytes[i] = take_byte(cursor);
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
    take_few(cursor, record->sources, record->source_count);
    take_few(cursor, record->destinations, record->destination_count);
}

static void take_marks(struct cursor *cursor, unsigned kind, struct instruction *record) {
    record->flags |= (kind >> MORE_FLAGS_SHIFT) * INSTRUCTION_COPIES & MORE_FLAGS;
    record->stepped = (kind & (HAS_EXTENSION - 1)) >> STEPPED_SHIFT;
    bool copies_one = record->source_count == 1 && record->destination_count == 1;
    cursor->failed |=
        record->stepped >> record->destination_count || ((record->flags & INSTRUCTION_COPIES) && !copies_one);
    if (kind & HAS_EXTENSION) {
        size_t size = take_byte(cursor);
        cursor->next += size <= cursor_left(cursor) ? size : cursor_fail(cursor);
    }
}

static void take_record(struct cursor *cursor, uint32_t version, uint64_t expected_pc, struct instruction *record) {
    unsigned kind = take_at_most(cursor, KIND_MAX);
    record->op = kind & low_mask(BRANCH_SHIFT);
    record->branch = (kind & low_mask(FLAGS_SHIFT)) >> BRANCH_SHIFT;
    record->flags = kind >> FLAGS_SHIFT & FIRST_FLAGS;
    cursor->failed |= record->op >= OP_CLASS_COUNT || record->branch >= BRANCH_KIND_COUNT;
    record->length = kind & HAS_LENGTH ? take_byte(cursor) : 0;
    take_lists(cursor, record);
    if (kind & HAS_BYTES) {
        if (version == 1)
            record->encoding = take_at_most(cursor, UINT32_MAX);
        else
            take_few(cursor, record->bytes, stored_bytes(record));
    }
    record->pc = expected_pc + (kind & HAS_GAP ? take_difference(cursor) : 0);
    if (UNLIKELY(kind >> MORE_FLAGS_SHIFT))
        take_marks(cursor, kind, record);
}

unsigned code_take(struct cursor *cursor, uint32_t version, uint64_t first_pc, struct instruction *code,
                   unsigned length) {
    struct cursor local = *cursor; /* so that the byte stores below cannot alias it */
    unsigned operands = 0;
    for (unsigned i = 0; i < length; i++) {
        take_record(&local, version, i ? code_end(code, i) : first_pc, &code[i]);
        operands += code[i].operand_count;
        local.failed |= (code[i].branch && i + 1 < length) || ((code[i].flags ^ code->flags) & INSTRUCTION_BARE);
    }
    *cursor = local;
    return operands;
}
