/* What is the same in each execution of a block is worked out once, as its plan. Most accesses repeat the last one to
 * their set, and so need only be counted. Data accesses wait in a list until a fetch misses, and then run in one flat
 * loop, so the host takes no branch on how many a block has. */
#include "machine/cache_only_planner.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

#define NO_LINE UINT64_MAX

enum { RECENT_SETS = 128, LIST_STEPS = 1024, LIST_STRIDE = 8 };
enum use { USE_READ, USE_WRITE, USE_OTHER, USE_COUNT };

/* For each use, lines on which it would change nothing. Sets may share an entry; those of USE_OTHER stay empty. */
struct recent_lines {
    uint64_t lines[USE_COUNT][RECENT_SETS];
    uint64_t mask;
};

struct plan {
    uint64_t first_line, last_line; /* of its code; NO_LINE if nothing is fetched */
    uint32_t first_step;
    uint16_t fetches, loads, stores;
    enum __attribute__((packed)) { PLAN_UNMADE, PLAN_IMPOSSIBLE, PLAN_LONG, PLAN_ONE_OR_TWO_LINES } state;
};

/* One operand of a planned block. */
struct step {
    uint64_t pc;
    struct operand operand;
    uint16_t last_offset; /* of its last byte from its first, as far as the counting rules look */
    uint8_t use;          /* enum use */
};

struct planner {
    struct recent_lines code, data;
    struct plan *plans; /* by block id */
    struct step *steps;
    uint64_t uncounted_fetches; /* that the cache has yet to hear of, modulo 2^64 */
    size_t plan_capacity, step_count, step_capacity;
    uint32_t list[LIST_STEPS + MAX_BLOCK_LENGTH * MAX_OPERANDS + LIST_STRIDE]; /* steps that have yet to run */
};

static uint32_t repeat_sets(const struct port *port) {
    return port ? port->ops->repeat_sets(port) : 1;
}

static void forget_all(struct planner *planner) {
    memset(planner->code.lines, 0xff, sizeof planner->code.lines);
    memset(planner->data.lines, 0xff, sizeof planner->data.lines);
}

struct planner *planner_create(const struct stand_in *core) {
    const struct port *fetch = core->fetch.port, *data = core->data.port;
    if (core->setup->core_count > 1 || core->space_bits || core->parts.mmu || !data || fetch == data ||
        !repeat_sets(data) || !repeat_sets(fetch))
        return NULL;
    struct planner *planner = allocate(1, sizeof *planner);
    planner->code.mask = (repeat_sets(fetch) - 1) % RECENT_SETS;
    planner->data.mask = (repeat_sets(data) - 1) % RECENT_SETS;
    forget_all(planner);
    return planner;
}

void planner_destroy(struct planner *planner) {
    if (!planner)
        return;
    free(planner->plans);
    free(planner->steps);
    free(planner);
}

static uint16_t last_offset(const struct stand_in *core, unsigned size) {
    return (uint16_t)(size && core->rules.spanning != SPANNING_FIRST ? size - 1 : 0);
}

static uint64_t last_line_of(const struct stand_in *core, const struct instruction *record) {
    return (record->pc + last_offset(core, record->length)) >> core->fetch.line_shift;
}

/* Its lines must ascend with no gap, for one look-up of each to leave them in the order that its fetches would. */
static bool plan_fetches(const struct stand_in *core, const struct block *block, struct plan *plan) {
    unsigned shift = core->fetch.line_shift;
    plan->first_line = plan->last_line = block->code->pc >> shift;
    for (const struct instruction *record = block->code; record < block->code + block->length; record++) {
        uint64_t first = record->pc >> shift, last = last_line_of(core, record);
        if (first - plan->last_line > 1 || last - first > UINT8_MAX)
            return false;
        plan->fetches += 1 + (core->rules.spanning == SPANNING_EACH ? last - first : 0);
        plan->last_line = last;
    }
    return true;
}

static enum use use_of(const struct stand_in *core, enum access_kind kind) {
    if (kind == ACCESS_LOAD || (kind == ACCESS_MODIFY && core->rules.modify == MODIFY_READ))
        return USE_READ;
    return kind == ACCESS_STORE ? USE_WRITE : USE_OTHER;
}

static bool plan_steps(const struct stand_in *core, const struct block *block, struct plan *plan) {
    struct planner *planner = core->planner;
    plan->first_step = (uint32_t)planner->step_count;
    for (const struct instruction *record = block->code; record < block->code + block->length; record++) {
        for (unsigned i = 0; i < record->operand_count; i++) {
            struct operand operand = stand_in_operand(core, record, i);
            if (operand.kind == ACCESS_CLEAN || operand.kind == ACCESS_INVALIDATE)
                return false;
            plan->loads += access_loads(record->operands[i].kind);
            plan->stores += access_stores(operand.kind);
            APPEND(planner->steps, planner->step_count, planner->step_capacity) =
                (struct step){record->pc, operand, last_offset(core, operand.size), use_of(core, operand.kind)};
        }
    }
    return planner->step_count <= UINT32_MAX;
}

static NEVER_INLINE const struct plan *make_plan(const struct stand_in *core, const struct block *block) {
    struct planner *planner = core->planner;
    size_t old_capacity = planner->plan_capacity;
    planner->plans = reserve(planner->plans, &planner->plan_capacity, (size_t)block->id + 1, sizeof *planner->plans);
    memset(planner->plans + old_capacity, 0, (planner->plan_capacity - old_capacity) * sizeof *planner->plans);
    struct plan *plan = &planner->plans[block->id];
    *plan = (struct plan){.first_line = NO_LINE, .last_line = NO_LINE, .state = PLAN_IMPOSSIBLE};
    if (block->id && !block_is_bare(block) && (!core->parts.fetch || plan_fetches(core, block, plan)) &&
        plan_steps(core, block, plan))
        plan->state = plan->last_line - plan->first_line < 2 ? PLAN_ONE_OR_TWO_LINES : PLAN_LONG;
    return plan;
}

static ALWAYS_INLINE uint64_t *recent_entry(struct recent_lines *recent, enum use use, uint64_t line) {
    return &recent->lines[use][line & recent->mask];
}

static void forget(struct recent_lines *recent, uint64_t first_line, uint64_t line_count) {
    for (uint64_t line = first_line; line != first_line + line_count; line++)
        *recent_entry(recent, USE_READ, line) = *recent_entry(recent, USE_WRITE, line) = NO_LINE;
}

static NEVER_INLINE void run_step(struct stand_in *core, const struct step *step, uint64_t address) {
    struct recent_lines *recent = &core->planner->data;
    struct port *port = core->data.port;
    uint64_t line = address >> core->data.line_shift;
    uint64_t more_lines = ((address & (port->line_bytes - 1)) + step->last_offset) >> core->data.line_shift;
    enum packet_cause cause = step->use == USE_WRITE ? CAUSE_STORE : CAUSE_LOAD;
    if (more_lines || step->use == USE_OTHER) {
        stand_in_run_operand(core, step->pc, step->operand, address);
        forget(recent, line, 1 + more_lines);
        return;
    }
    if (!stand_in_try_hit(core, port, address, address, step->pc, cause)) {
        uint64_t room = port->line_bytes - (address & (port->line_bytes - 1));
        stand_in_send(core, port, address, min_u64(max_u64(step->operand.size, 1), room), step->pc, cause);
        forget(recent, line, 1);
        return;
    }
    uint64_t *other = recent_entry(recent, USE_READ + USE_WRITE - step->use, line);
    *other = *other == line ? line : NO_LINE;
    *recent_entry(recent, step->use, line) = line;
}

static const uint64_t *run_steps(struct stand_in *core, const uint32_t *list, size_t count, const uint64_t *addresses) {
    struct planner *planner = core->planner;
    struct port *port = core->data.port;
    const struct step *steps = planner->steps;
    uint64_t shift = core->data.line_shift, mask = planner->data.mask, repeats = count, repeated_writes = 0;
    for (size_t i = 0; i < count; i++) {
        const struct step *step = &steps[list[i]];
        uint64_t line = addresses[i] >> shift, last_line = (addresses[i] + step->last_offset) >> shift;
        if (LIKELY(!((planner->data.lines[step->use][line & mask] ^ line) | (last_line ^ line)))) {
            repeated_writes += step->use;
        } else {
            run_step(core, step, addresses[i]);
            repeats--;
        }
    }
    port->ops->count_repeats(port, CAUSE_LOAD, repeats - repeated_writes);
    port->ops->count_repeats(port, CAUSE_STORE, repeated_writes);
    return addresses + count;
}

/* Touching the lines again changes nothing, so after a failure the block can still be fetched from its start. */
static NEVER_INLINE bool touch_code(struct stand_in *core, const struct plan *plan) {
    for (uint64_t line = plan->first_line; line <= plan->last_line; line++) {
        uint64_t *entry = recent_entry(&core->planner->code, USE_READ, line);
        uint64_t address = line << core->fetch.line_shift;
        if (*entry == line)
            continue;
        if (!stand_in_try_hit(core, core->fetch.port, address, address, address, CAUSE_FETCH))
            return false;
        core->planner->uncounted_fetches--; /* the plan counts it too */
        *entry = line;
    }
    return true;
}

/* Runs a block of which a line must be brought in, in order with the `waiting` steps and its own, which follow them. */
static NEVER_INLINE const uint64_t *run_with_fetch_misses(struct stand_in *core, const struct block *block,
                                                          const struct plan *plan, size_t waiting,
                                                          const uint64_t *addresses) {
    const uint32_t *list = core->planner->list;
    struct recent_lines *recent = &core->planner->code;
    uint64_t line = NO_LINE;
    for (const struct instruction *record = block->code; record < block->code + block->length; record++) {
        if (last_line_of(core, record) == line) {
            core->planner->uncounted_fetches++;
        } else {
            addresses = run_steps(core, list, waiting, addresses);
            list += waiting;
            waiting = 0;
            line = last_line_of(core, record);
            stand_in_fetch(core, record);
        }
        waiting += record->operand_count;
    }
    forget(recent, plan->first_line, plan->last_line - plan->first_line + 1);
    return run_steps(core, list, waiting, addresses);
}

/* Writes a stride at a time, perhaps past the count. */
static ALWAYS_INLINE void list_steps(uint32_t *list, uint32_t first, unsigned count) {
    typedef uint32_t four __attribute__((vector_size(16)));
    four steps = (four){0, 1, 2, 3} + first;
    const uint32_t *end = list + count;
    do {
        memcpy(list, (four[]){steps, steps + 4}, LIST_STRIDE * sizeof *list);
        steps += LIST_STRIDE;
        list += LIST_STRIDE;
    } while (UNLIKELY(list < end));
}

static ALWAYS_INLINE bool code_is_recent(struct planner *planner, const struct plan *plan) {
    return !((*recent_entry(&planner->code, USE_READ, plan->first_line) ^ plan->first_line) |
             (*recent_entry(&planner->code, USE_READ, plan->last_line) ^ plan->last_line)) &&
           plan->state == PLAN_ONE_OR_TWO_LINES;
}

static ALWAYS_INLINE const struct plan *plan_of(const struct stand_in *core, const struct block *block) {
    const struct planner *planner = core->planner;
    bool made = block->id < planner->plan_capacity && planner->plans[block->id].state != PLAN_UNMADE;
    return LIKELY(made) ? &planner->plans[block->id] : make_plan(core, block);
}

/* Goes on until `end` or a block that has no plan, and returns where it stopped. */
static const struct block *run_planned(struct stand_in *core, const struct block *block, const struct block *end,
                                       const uint64_t **addresses) {
    struct planner *planner = core->planner;
    uint64_t instructions = 0, loads = 0, stores = 0, fetches = 0;
    size_t waiting = 0;
    for (; block != end && waiting < LIST_STEPS; block++) {
        const struct plan *plan = plan_of(core, block);
        if (UNLIKELY(plan->state == PLAN_IMPOSSIBLE))
            break;
        instructions += block->length;
        loads += plan->loads;
        stores += plan->stores;
        list_steps(planner->list + waiting, plan->first_step, block->address_count);
        if (LIKELY(code_is_recent(planner, plan)) || touch_code(core, plan)) {
            fetches += plan->fetches;
            waiting += block->address_count;
        } else {
            *addresses = run_with_fetch_misses(core, block, plan, waiting, *addresses);
            waiting = 0;
        }
    }
    *addresses = run_steps(core, planner->list, waiting, *addresses);
    core->stats.instructions += instructions;
    core->stats.loads += loads;
    core->stats.stores += stores;
    if (core->fetch.port)
        core->fetch.port->ops->count_repeats(core->fetch.port, CAUSE_FETCH, fetches + planner->uncounted_fetches);
    planner->uncounted_fetches = 0;
    return block;
}

const uint64_t *planner_run(struct stand_in *core, const struct block *blocks, size_t count,
                            const uint64_t *addresses) {
    for (const struct block *block = blocks; block != blocks + count;) {
        if (plan_of(core, block)->state == PLAN_IMPOSSIBLE) {
            addresses = stand_in_run_block(core, block++, addresses);
            continue;
        }
        if (core->ran_unplanned)
            forget_all(core->planner);
        core->ran_unplanned = false;
        block = run_planned(core, block, blocks + count, &addresses);
    }
    return addresses;
}
