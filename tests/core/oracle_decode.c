/* The oracle's own decoder, which renames as it goes. */
#include "base/memory.h"
#include "core/oracle.h"

#include <stdlib.h>
#include <string.h>

struct decoding {
    const struct core_config *config;
    struct micro *micros;
    size_t count, capacity;
    long writers[REGISTER_COUNT];
    const struct step *step;
};

struct row {
    const char *text;
    uint64_t ports; /* if the text is `auto` */
    uint64_t latency;
    bool is_unpipelined;
};

/* The ports of `auto` rows come after the ten that the tests name. */
static struct row row_of(const char *text, unsigned group, uint64_t units, uint64_t latency) {
    return (struct row){text, low_mask(units) << (10 + 8 * group), latency, false};
}

static uint64_t read_ports(const char **text) {
    uint64_t ports = 0;
    for (++*text; **text >= '0' && **text <= '9'; ++*text)
        ports |= UINT64_C(1) << (**text - '0');
    return ports;
}

static struct row row_like(const char *text, struct row other, uint64_t latency) {
    return (struct row){text, *other.text == 'p' ? read_ports(&other.text) : other.ports, latency, false};
}

static struct row work_of(const struct core_config *config, const struct instruction *code) {
    struct row alu = row_of(config->alu_uops, 0, config->alus, config->alu_latency);
    struct row multiply = row_of(config->multiply_uops, 1, config->multipliers, config->multiply_latency);
    struct row divide = row_like(config->divide_uops, multiply, config->divide_latency);
    divide.is_unpipelined = !config->pipelined_divide;
    return code->branch              ? row_like(config->branch_uops, alu, config->alu_latency)
           : code->op == OP_MULTIPLY ? multiply
           : code->op == OP_DIVIDE   ? divide
           : code->op == OP_FP_ADD   ? row_of(config->fp_add_uops, 2, config->fp_adders, config->fp_add_latency)
                                     : alu;
}

static long last(const struct decoding *decoding) {
    return (long)decoding->count - 1;
}

static struct micro *add_micro(struct decoding *decoding) {
    APPEND(decoding->micros, decoding->count, decoding->capacity) =
        (struct micro){.step = decoding->step, .producers = {NOBODY, NOBODY}, .data = NOBODY};
    return &decoding->micros[last(decoding)];
}

/* Takes the row's next micro-op, whose two producers are given. */
static struct micro *add_from_row(struct decoding *decoding, struct row *row, long first, long second) {
    struct micro *micro = add_micro(decoding);
    micro->producers[0] = first;
    micro->producers[1] = second;
    micro->is_queued = true;
    micro->ports = *row->text == 'p' ? read_ports(&row->text) : row->ports;
    micro->occupancy = *row->text == 'a' && row->is_unpipelined ? row->latency : 1;
    if (*row->text == '/')
        micro->occupancy = strtoul(row->text + 1, (char **)&row->text, 10);
    micro->latency = row->latency;
    return micro;
}

/* Each micro-op but the last takes one cycle of the latency, while more than one is left, and has a slot. */
static struct micro *add_row(struct decoding *decoding, struct row row, long first, long second) {
    struct micro *micro = add_from_row(decoding, &row, first, second);
    while (*row.text++ == '+') {
        micro->slots = 1;
        micro->latency = row.latency > 1;
        row.latency -= micro->latency;
        micro = add_from_row(decoding, &row, last(decoding), NOBODY);
    }
    return micro;
}

static void write_register(struct decoding *decoding, unsigned number, long writer) {
    decoding->writers[number] = writer;
    decoding->micros[writer].registers += number != FLAGS;
}

static void write_results(struct decoding *decoding, long writer) {
    const struct instruction *code = &decoding->step->code;
    for (unsigned i = 0; i < code->destination_count; i++)
        if (!(code->stepped >> i & 1))
            write_register(decoding, code->destinations[i], writer);
}

static long producer_of(const struct decoding *decoding, unsigned place) {
    const struct instruction *code = &decoding->step->code;
    return place < code->source_count ? decoding->writers[code->sources[place]] : NOBODY;
}

static void decode_access(struct decoding *decoding) {
    const struct core_config *config = decoding->config;
    const struct instruction *code = &decoding->step->code;
    bool whole = config->splitting == SPLIT_NONE, computes = code->op != OP_MOVE;
    bool loads = access_loads(code->operands[0].kind), stores = access_stores(code->operands[0].kind);
    long base = code->address_source_count ? producer_of(decoding, 0) : NOBODY;
    long value = producer_of(decoding, code->address_source_count);
    struct row work = work_of(config, code);
    if (loads) {
        struct row row = row_of(config->load_uops, 3, config->load_ports, whole && computes ? work.latency : 0);
        add_from_row(decoding, &row, base, whole ? value : NOBODY)->kind = MICRO_LOAD;
        if (computes && !whole)
            add_row(decoding, work, last(decoding), value);
        write_results(decoding, value = last(decoding));
    }
    if (stores) {
        bool splits = config->split_stores && !whole;
        struct row row = row_of(config->store_uops, 4, config->store_ports, 1);
        struct micro *store = add_from_row(decoding, &row, base, splits ? NOBODY : value);
        store->kind = MICRO_STORE;
        store->data = splits ? value : NOBODY;
        store->is_queued = !(whole && loads);
    }
    if (code->stepped) {
        struct row alu = work_of(config, &(struct instruction){.op = OP_ALU});
        add_from_row(decoding, &alu, base, NOBODY);
        write_register(decoding, code->sources[0], last(decoding));
    }
}

/* The branch, which is the last micro-op, takes over the work of the one before. */
static void fuse_with_branch(struct decoding *decoding) {
    const struct core_config *config = decoding->config;
    struct micro *branch = &decoding->micros[last(decoding)], *first = branch - 1;
    const struct instruction *code = &first->step->code;
    if (config->fusion == FUSE_NONE || strchr(config->alu_uops, '+') || strchr(config->branch_uops, '+') ||
        branch->producers[0] != last(decoding) - 1 || branch->step->code.sources[0] != FLAGS || code->op != OP_ALU ||
        code->operand_count || code->branch)
        return;
    memcpy(branch->producers, first->producers, sizeof branch->producers);
    branch->registers = first->registers;
    for (unsigned i = 0; i < code->destination_count; i++)
        decoding->writers[code->destinations[i]]++;
    *first = (struct micro){.step = first->step, .producers = {NOBODY, NOBODY}};
}

static void decode(struct decoding *decoding) {
    const struct core_config *config = decoding->config;
    const struct instruction *code = &decoding->step->code;
    size_t first = decoding->count;
    if (code->operand_count) {
        decode_access(decoding);
        for (size_t i = first; i < decoding->count && config->splitting == SPLIT_APART; i++)
            decoding->micros[i].slots = 1;
        return;
    }
    if (code->flags & INSTRUCTION_COPIES && config->move_elimination)
        add_micro(decoding)->producers[0] = producer_of(decoding, 0);
    else
        add_row(decoding, work_of(config, code), producer_of(decoding, 0), producer_of(decoding, 1));
    write_results(decoding, last(decoding));
    if (code->branch && first)
        fuse_with_branch(decoding);
}

struct micro *oracle_decode(const struct rig *rig, long *count) {
    struct decoding decoding = {.config = &rig->config};
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        decoding.writers[number] = NOBODY;
    for (size_t i = 0; i < rig->count; i++) {
        decoding.step = &rig->steps[i];
        decode(&decoding);
        struct micro *micro = &decoding.micros[last(&decoding)];
        micro->slots = 1;
        micro->redirects = rig->retired[i].mispredicted;
        micro->is_taken = rig->steps[i].taken;
    }
    *count = (long)decoding.count;
    return decoding.micros;
}
