#include "trace/aarch64.h"

#include "trace/registers.h"

/* x1 to x30 keep their numbers. Register 0 means none, so x0 is moved. */
enum { LINK = 30, SP = 31, V0 = 32, V31 = 63, FLAGS = 64, X0 = 65 };

/* What a register field holds, and what is done with it. */
enum { OR_SP = 1, VECTOR = 2, READ = 4, WRITTEN = 8, ADDRESS = 16 };
enum {
    USE_NO = 0,
    USE_Xr = READ,
    USE_Xw = WRITTEN,
    USE_Xm = READ | WRITTEN,
    USE_Xa = ADDRESS,
    USE_Sr = OR_SP | READ,
    USE_Sw = OR_SP | WRITTEN,
    USE_Sa = OR_SP | ADDRESS,
    USE_Vr = VECTOR | READ,
    USE_Vw = VECTOR | WRITTEN,
    USE_Vm = VECTOR | READ | WRITTEN,
};

enum field { FIELD_N, FIELD_M, FIELD_D, FIELD_A, FIELD_COUNT }; /* in the order in which records list them */

enum extras {
    TESTS = 1 << 0,       /* reads the flags */
    SETS = 1 << 1,        /* writes the flags */
    COPY = 1 << 2,        /* is a copy, if it has just one source */
    LIST = 1 << 3,        /* `d` is the first of up to four registers */
    TABLE = 1 << 4,       /* `n` is the first of up to four */
    PAIRS = 1 << 5,       /* `d` and `m` are each the first of two */
    BY_HALFWORD = 1 << 6, /* the top bit of `m` belongs to the element's index */
    BY_ELEMENT = 1 << 7,  /* the same, if the elements are halfwords */
    OFFSET_14 = 1 << 8,   /* the width of a direct branch's offset */
    OFFSET_19 = 1 << 9,
    OFFSET_26 = 1 << 10,
    STEP_SHIFT = 11,
};
/* The base is written back if this bit of the encoding is set. */
#define STEPS_IF(bit) ((bit) << STEP_SHIFT)

static const struct row {
    uint32_t mask, match;
    uint8_t op, branch;
    uint8_t uses[FIELD_COUNT];
    uint16_t extras;
} rows[] = {
#define USES(d, n, m, a)                                                                                               \
    { USE_##n, USE_##m, USE_##d, USE_##a }
#define ROW(mask, match, class, d, n, m, a, extras) {mask, match, OP_##class, BRANCH_NONE, USES(d, n, m, a), extras},
#define BRANCH(mask, match, kind, d, n, m, a, extras) {mask, match, OP_ALU, BRANCH_##kind, USES(d, n, m, a), extras},
#include "isa/aarch64.def"
#undef BRANCH
#undef ROW
#undef USES
};

static unsigned list_length(uint32_t word) {
    static const uint8_t whole_registers[16] = {[0] = 4, [2] = 4, [4] = 3, [6] = 3, [7] = 1, [8] = 2, [10] = 2};
    bool of_one_element = word >> 24 & 1;
    return of_one_element ? 1 + (word >> 12 & 2) + (word >> 21 & 1) : whole_registers[word >> 12 & 15];
}

static unsigned registers_in(const struct row *row, enum field field, uint32_t word) {
    if (field == FIELD_D && (row->extras & LIST))
        return list_length(word);
    if (field == FIELD_N && (row->extras & TABLE))
        return 1 + (word >> 13 & 3);
    return (field == FIELD_D || field == FIELD_M) && (row->extras & PAIRS) ? 2 : 1;
}

/* The register that lies `further` places after the one that the field names. */
static uint8_t register_in(const struct row *row, enum field field, uint32_t word, unsigned further) {
    static const uint8_t shifts[FIELD_COUNT] = {[FIELD_D] = 0, [FIELD_N] = 5, [FIELD_M] = 16, [FIELD_A] = 10};
    unsigned index = ((word >> shifts[field]) + further) % 32, use = row->uses[field];
    if (field == FIELD_M && ((row->extras & BY_HALFWORD) || ((row->extras & BY_ELEMENT) && !(word >> 23 & 1))))
        index %= 16;
    if (use & VECTOR)
        return V0 + index;
    return index == 31 ? (use & OR_SP ? SP : 0) : index ? index : X0;
}

static ALWAYS_INLINE void add_registers(struct instruction *record, const struct row *row, unsigned use,
                                        void (*add)(struct instruction *record, uint8_t number)) {
#pragma GCC unroll 4
    for (enum field field = 0; field < FIELD_COUNT; field++)
        for (unsigned i = 0; (row->uses[field] & use) && i < registers_in(row, field, record->encoding); i++)
            add(record, register_in(row, field, record->encoding, i));
}

static uint64_t target_of(const struct row *row, uint64_t pc, uint32_t word) {
    unsigned width = row->extras & OFFSET_26 ? 26 : row->extras & OFFSET_19 ? 19 : row->extras & OFFSET_14 ? 14 : 0;
    if (!width)
        return 0;
    uint64_t field = (word >> (width == 26 ? 0 : 5)) & low_mask(width), sign = UINT64_C(1) << (width - 1);
    return pc + 4 * ((field ^ sign) - sign);
}

static void apply_row(struct instruction *record, const struct row *row) {
    record->op = row->op;
    record->branch = row->branch;
    add_registers(record, row, ADDRESS, add_address_source);
    add_registers(record, row, READ, add_source);
    add_registers(record, row, WRITTEN, add_destination);
    add_source(record, row->extras & TESTS ? FLAGS : 0);
    add_destination(record, row->extras & SETS ? FLAGS : 0);
    add_destination(record, row->branch == BRANCH_CALL || row->branch == BRANCH_INDIRECT_CALL ? LINK : 0);
    add_destination(record, row->op == OP_SYSCALL ? X0 : 0);
    unsigned step_bit = row->extras >> STEP_SHIFT;
    if (step_bit && (record->encoding >> step_bit & 1)) {
        add_destination(record, record->sources[0]);
        mark_stepped(record, record->sources[0]);
    }
    if (row->extras & COPY)
        mark_copy(record);
}

struct instruction aarch64_instruction(uint64_t pc, uint32_t encoding, uint64_t *target) {
    struct instruction record = {.pc = pc, .length = sizeof encoding};
    record.encoding = encoding;
    *target = 0;
    for (const struct row *row = rows; row < rows + COUNT_OF(rows); row++) {
        if ((encoding & row->mask) == row->match) {
            apply_row(&record, row);
            *target = target_of(row, pc, encoding);
            return record;
        }
    }
    record.flags = INSTRUCTION_UNDECODED;
    return record;
}

void aarch64_describe(struct trace_info *info) {
    info->stack_pointer = SP;
    info->flags_register = FLAGS;
    info->first_fp_register = V0;
    info->last_fp_register = V31;
}
