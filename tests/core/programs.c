#include "core/programs.h"

#include "base/memory.h"
#include "base/random.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { HOT_BYTES = 64, WARM_BYTES = 8192 };

static uint64_t between(uint64_t *seed, uint64_t low, uint64_t high) {
    return low + random_below(seed, high - low + 1);
}

static bool happens(uint64_t *seed, unsigned percent) {
    return random_below(seed, 100) < percent;
}

uint64_t random_run_count(uint64_t usual) {
    const char *asked = getenv("STRATA_CORES");
    return asked ? strtoull(asked, NULL, 10) : usual;
}

struct rig random_core(uint64_t *seed) {
    struct rig rig = rig_create("");
    struct core_config *config = &rig.config;
    uint64_t *widths[] = {&config->fetch_width, &config->dispatch_width, &config->issue_width, &config->commit_width};
    uint64_t *units[] = {&config->alus, &config->multipliers, &config->fp_adders, &config->load_ports,
                         &config->store_ports};
    uint64_t *queues[] = {&config->fetch_queue, &config->issue_queue, &config->load_queue, &config->store_queue};
    for (size_t i = 0; i < COUNT_OF(widths); i++)
        *widths[i] = between(seed, 1, 8);
    for (size_t i = 0; i < COUNT_OF(units); i++)
        *units[i] = between(seed, 1, 4);
    for (size_t i = 0; i < COUNT_OF(queues); i++)
        *queues[i] = between(seed, 1, 32);
    config->rob = between(seed, 1, 128);
    config->int_registers = between(seed, 37, 120);
    config->release_latency = between(seed, 1, 4);
    config->decode_latency = between(seed, 0, 6);
    config->forward_delay = between(seed, 1, 3);
    config->store_set_patience = between(seed, 0, 4);
    rig.block_length = MAX_BLOCK_LENGTH;
    rig.batch_blocks = 8;
    return rig;
}

void add_random_port_table(struct rig *rig, uint64_t *seed, bool occupies) {
    static const char *const rows[] = {"alu", "branch", "multiply", "divide", "fp_add", "load", "store"};
    for (size_t row = 0; row < COUNT_OF(rows); row++) {
        bool accesses = row >= 5;
        char text[64];
        int length = snprintf(text, sizeof text, "%s_uops=", rows[row]);
        for (unsigned uops = accesses || happens(seed, 75) ? 1 : between(seed, 2, 3); uops--;)
            length += snprintf(text + length, sizeof text - (size_t)length, "%s%s%s",
                               accesses ? ONE_OF(seed, "p4", "p45", "p5")
                                        : ONE_OF(seed, "p0", "p1", "p01", "p12", "p012", "p0123"),
                               occupies && happens(seed, 20) ? "/3" : "", uops ? "+" : "");
        rig_set(rig, text);
    }
}

static void add_oddity(struct rig *text, uint64_t *seed) {
    struct step *step = add_op(text, happens(seed, 50) ? OP_MOVE : random_below(seed, OP_CLASS_COUNT), 0, 0, 0);
    unsigned kind = random_below(seed, 8);
    if (kind < 2) {
        step->code.op = OP_MOVE;
        step->code.flags = INSTRUCTION_REPEATS;
        step->code.address_source_count = 1;
        with_step(with_source(step, 7));
        if (kind)
            with_operand(step, ACCESS_LOAD, DATA, 8);
        with_operand(step, ACCESS_STORE, DATA, 8);
        return;
    }
    bool fullest = kind == 2;
    for (unsigned count = fullest ? MAX_SOURCES : random_below(seed, MAX_SOURCES); count--;)
        with_source(step, between(seed, 1, 63));
    for (unsigned count = fullest ? MAX_DESTINATIONS : random_below(seed, MAX_DESTINATIONS); count--;)
        with_destination(step, between(seed, 1, 63));
    for (unsigned count = fullest ? MAX_OPERANDS : random_below(seed, 4); count--;)
        with_operand(step, random_below(seed, ACCESS_KIND_COUNT), happens(seed, 20) ? MISSING : DATA + 3,
                     random_below(seed, 200));
    step->code.address_source_count = step->code.operand_count ? between(seed, 0, step->code.source_count) : 0;
    step->code.stepped = random_below(seed, 1U << step->code.destination_count);
    if (kind == 3)
        step->code = (struct instruction){.pc = step->code.pc,
                                          .flags = INSTRUCTION_BARE,
                                          .op = OP_MOVE,
                                          .operand_count = 1,
                                          .operands = {{8, ACCESS_LOAD}}};
    if (kind == 4)
        step->code.branch = between(seed, BRANCH_CONDITIONAL, BRANCH_OTHER);
}

static void add_access(struct rig *text, uint64_t *seed, unsigned features, bool stores) {
    uint8_t destination = between(seed, 1, 20), base = between(seed, 0, 28), data = between(seed, 0, 28);
    unsigned size = happens(seed, 70) ? 8 : 1U << random_below(seed, 3);
    uint64_t region = features & WITH_MISSES && happens(seed, 10) ? MISSING : DATA;
    struct step *step =
        stores ? add_store(text, base, data, region, size) : add_load(text, destination, base, region, size);
    if (!(features & WITH_COMPOUNDS) || happens(seed, 50))
        return;
    if (base && base != destination && happens(seed, 40)) {
        with_step(step);
        return;
    }
    step->code.op = happens(seed, 70) ? OP_ALU : OP_MULTIPLY;
    step->code.operands[0].kind = stores ? ACCESS_MODIFY : ACCESS_LOAD;
    with_destination(stores ? step : with_source(step, data), FLAGS);
}

static void add_instruction(struct rig *text, uint64_t *seed, unsigned features, bool may_branch) {
    uint8_t destination = between(seed, 1, 20), first = between(seed, 0, 28), second = between(seed, 0, 28);
    unsigned kind = random_below(seed, 100);
    bool compound = features & WITH_COMPOUNDS && happens(seed, 50);
    if (features & WITH_ODDITIES && happens(seed, may_branch ? 10 : 1)) {
        add_oddity(text, seed);
    } else if (kind < 34) {
        add_access(text, seed, features, kind < 12);
    } else if (kind < 44 && may_branch) {
        if (compound)
            with_destination(add_op(text, OP_ALU, happens(seed, 50) ? destination : 0, first, second), FLAGS);
        add_branch(text, compound ? FLAGS : first, 0);
    } else if (kind >= 80 && compound && first) {
        add_op(text, OP_ALU, destination, first, 0)->code.flags = INSTRUCTION_COPIES;
    } else {
        enum op_class op = kind < 50 ? OP_MULTIPLY : kind < 56 ? OP_FP_ADD : OP_ALU;
        add_op(text, kind == 56 && features & WITH_DIVIDES ? OP_DIVIDE : op, destination, first, second);
    }
}

/* What an instruction does each time that it runs. */
struct habit {
    unsigned taken_percent;
    size_t target;
    uint64_t span, offset; /* it stays at its offset if the span is 0 */
};

static struct habit random_habit(uint64_t *seed, size_t place, size_t count) {
    static const unsigned percents[] = {0, 0, 2, 10, 50, 90};
    static const uint64_t spans[] = {0, HOT_BYTES, WARM_BYTES};
    struct habit habit = {.taken_percent = percents[random_below(seed, COUNT_OF(percents))]};
    habit.target = (place + count + between(seed, 0, 24) - 8) % count;
    habit.span = spans[random_below(seed, COUNT_OF(spans))];
    habit.offset = random_below(seed, HOT_BYTES);
    return habit;
}

static void run_step(struct rig *rig, uint64_t *seed, struct step step, const struct habit *habit) {
    for (unsigned i = 0; i < step.code.operand_count; i++) {
        uint64_t offset = habit->span ? random_below(seed, habit->span) : habit->offset;
        step.addresses[i] += offset - offset % max_u64(step.code.operands[i].size, 1);
    }
    bool repeats = step.code.flags & INSTRUCTION_REPEATS;
    for (uint64_t left = !repeats ? 1 : happens(seed, 5) ? 700 : random_below(seed, 12); left; left--) {
        APPEND(rig->steps, rig->count, rig->capacity) = step;
        for (unsigned i = 0; i < step.code.operand_count; i++)
            step.addresses[i] += step.code.operands[i].size;
    }
    if (repeats) { /* the iteration that finds its count at zero */
        step.code.operand_count = 0;
        step.code.operands[0] = step.code.operands[1] = (struct operand){0};
        APPEND(rig->steps, rig->count, rig->capacity) = step;
    }
}

static void leave_out_unknown(struct instruction *code, uint32_t facts) {
    if (!(facts & TRACE_HAS_BRANCHES))
        code->branch = BRANCH_NONE;
    if (facts & TRACE_HAS_REGISTERS)
        return;
    struct instruction plain = {
        .pc = code->pc, .flags = code->flags & INSTRUCTION_BARE, .operand_count = code->operand_count};
    memcpy(plain.operands, code->operands, sizeof plain.operands);
    *code = plain;
}

void add_random_program(struct rig *rig, uint64_t *seed, unsigned features, size_t length) {
    struct rig text = {.pc = CODE};
    size_t straight = features & WITH_ODDITIES && happens(seed, 50) ? 2 * MAX_BLOCK_LENGTH : 0;
    for (size_t count = features & WITH_LOOPS ? straight + between(seed, 40, 200) : length; text.count < count;)
        add_instruction(&text, seed, features, text.count >= straight);
    add_branch(&text, 0, 0);
    struct habit *habits = allocate(text.count, sizeof *habits);
    for (size_t place = 0; place < text.count; place++) {
        habits[place] =
            place + 1 < text.count ? random_habit(seed, place, text.count) : (struct habit){.taken_percent = 100};
        leave_out_unknown(&text.steps[place].code, rig->facts);
    }

    for (size_t place = 0; rig->count < length;) {
        struct step step = text.steps[place];
        step.taken = step.code.branch &&
                     happens(seed, step.code.branch == BRANCH_CONDITIONAL ? habits[place].taken_percent : 100);
        run_step(rig, seed, step, &habits[place]);
        /* A jump goes forward, lest the program stay in one small loop. */
        size_t target = step.code.branch == BRANCH_CONDITIONAL ? habits[place].target : place + between(seed, 1, 3);
        place = step.taken ? target : place + 1;
        place = place < text.count ? place : 0;
        rig->pc = text.steps[place].code.pc;
    }
    free(habits);
    free(text.steps);
}
