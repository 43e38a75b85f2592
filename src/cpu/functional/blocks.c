/* What is the same in each execution of a block is worked out once, as its plan. Data accesses wait in a list until a
 * fetch misses the filter, and then run in one flat loop, so the host takes no branch on how many a block has.
 *
 * `warms` is a constant wherever it is a parameter, so the compiler makes a copy that counts and one that does not. */
#include "base/memory.h"
#include "cpu/functional/recent_lines.h"
#include "cpu/functional/step_list.h"

#include <stdlib.h>
#include <string.h>

enum { WIDE_SETS = 256, SPACE_SHIFT = 48, LEAST_PAGE_BITS = 12 };

/* What a block counts, in lanes, so that one addition sums them all. */
enum { INSTRUCTIONS, LOADS, STORES, FETCHES };
typedef uint32_t block_counts __attribute__((vector_size(16)));

struct plan {
    block_counts counts;
    uint64_t first_line, last_line; /* of its code; NO_LINE if nothing is fetched */
    uint32_t first_step;
    enum __attribute__((packed)) { PLAN_UNMADE, PLAN_IMPOSSIBLE, PLAN_LONG, PLAN_ONE_OR_TWO_LINES } state;
};

/* One operand of a planned block. */
struct step {
    uint64_t pc;
    struct operand operand;
    uint16_t last_offset; /* of its last byte from its first, as far as the counting rules look */
    uint8_t use;          /* enum use */
};

struct filter {
    struct recent_lines code, data;
    struct plan *plans; /* by block id */
    struct step *steps;
    uint64_t uncounted_fetches; /* that the cache has yet to hear of, modulo 2^64 */
    size_t plan_capacity, step_count, step_capacity;
    uint32_t list[STEP_LIST_ROOM]; /* steps that have yet to run */
};

/* The filter. */

static void forget_all(struct filter *filter) {
    recent_empty(&filter->code);
    recent_empty(&filter->data);
}

/* Whether a filter can leave every count and state as they would be without it. */
static bool can_filter_exactly(const struct functional *walker) {
    const struct port *fetch = walker->fetch.port, *data = walker->data.port;
    return walker->setup.alone && !walker->space_bits && !walker->setup.mmu && data && fetch != data &&
           repeat_sets_of(data) && repeat_sets_of(fetch);
}

void functional_init(struct functional *walker, const struct functional_setup *setup) {
    bool fetches = setup->rules.fetches != FETCHES_NONE && setup->info->facts & TRACE_HAS_PCS;
    *walker = (struct functional){.setup = *setup,
                                  .fetch = functional_entrance(fetches ? setup->fetch : NULL),
                                  .data = functional_entrance(setup->data),
                                  .space_bits = (uint64_t)setup->space << SPACE_SHIFT};
    if (!setup->warms && !can_filter_exactly(walker))
        return;
    walker->filter = allocate(1, sizeof *walker->filter);
    recent_init(&walker->filter->code, walker->fetch.port, setup->warms);
    recent_init(&walker->filter->data, walker->data.port, setup->warms);
}

void functional_free(struct functional *walker) {
    if (!walker->filter)
        return;
    recent_free(&walker->filter->code);
    recent_free(&walker->filter->data);
    free(walker->filter->plans);
    free(walker->filter->steps);
    free(walker->filter);
}

/* The filter sees virtual addresses, which tell a line's set only within a page. */
static uint64_t mask_for(const struct entrance *to, enum filter_width width) {
    if (width == FILTER_WIDE)
        return WIDE_SETS - 1;
    return (max_u64(repeat_sets_of(to->port), 1) - 1) % RECENT_SETS & low_mask(LEAST_PAGE_BITS) >> to->line_shift;
}

void functional_reset_filter(struct functional *walker, enum filter_width width) {
    walker->filter->code.mask = mask_for(&walker->fetch, width);
    walker->filter->data.mask = mask_for(&walker->data, width);
    forget_all(walker->filter);
}

void functional_forget(struct functional *walker) {
    if (walker->filter)
        forget_all(walker->filter);
}

/* Plans. */

static uint16_t last_offset(const struct functional *walker, unsigned size) {
    return (uint16_t)(size && walker->setup.rules.spanning != SPANNING_FIRST ? size - 1 : 0);
}

static uint64_t last_line_of(const struct functional *walker, const struct instruction *record) {
    return (record->pc + last_offset(walker, record->length)) >> walker->fetch.line_shift;
}

/* Its lines must ascend with no gap, for one look-up of each to leave them in the order that its fetches would. */
static bool plan_fetches(const struct functional *walker, const struct block *block, struct plan *plan) {
    unsigned shift = walker->fetch.line_shift;
    plan->first_line = plan->last_line = block->code->pc >> shift;
    for (const struct instruction *record = block->code; record < block->code + block->length; record++) {
        uint64_t first = record->pc >> shift, last = last_line_of(walker, record);
        if (first - plan->last_line > 1 || last - first > UINT8_MAX)
            return false;
        plan->counts[FETCHES] += 1 + (walker->setup.rules.spanning == SPANNING_EACH ? last - first : 0);
        plan->last_line = last;
    }
    return true;
}

static enum use use_of(const struct functional *walker, enum access_kind kind) {
    if (kind == ACCESS_LOAD || (kind == ACCESS_MODIFY && walker->setup.rules.modify == MODIFY_READ))
        return USE_READ;
    return kind == ACCESS_STORE ? USE_WRITE : USE_OTHER;
}

static ALWAYS_INLINE struct step step_of(const struct functional *walker, const struct instruction *record,
                                         unsigned index) {
    struct operand operand = functional_operand(walker, record, index);
    return (struct step){record->pc, operand, last_offset(walker, operand.size), use_of(walker, operand.kind)};
}

static bool is_upkeep(struct operand operand) {
    return operand.kind == ACCESS_CLEAN || operand.kind == ACCESS_INVALIDATE;
}

static bool plan_steps(const struct functional *walker, const struct block *block, struct plan *plan) {
    struct filter *filter = walker->filter;
    plan->first_step = (uint32_t)filter->step_count;
    for (const struct instruction *record = block->code; record < block->code + block->length; record++) {
        if (record->flags & INSTRUCTION_BARE || (walker->setup.warms && record->op == OP_SYSCALL))
            return false;
        for (unsigned i = 0; i < record->operand_count; i++) {
            struct step step = step_of(walker, record, i);
            if (is_upkeep(step.operand))
                return false;
            plan->counts[LOADS] += access_loads(record->operands[i].kind);
            plan->counts[STORES] += access_stores(step.operand.kind);
            APPEND(filter->steps, filter->step_count, filter->step_capacity) = step;
        }
    }
    return filter->step_count <= UINT32_MAX;
}

static NEVER_INLINE const struct plan *make_plan(const struct functional *walker, const struct block *block) {
    struct filter *filter = walker->filter;
    size_t old_capacity = filter->plan_capacity;
    filter->plans = reserve(filter->plans, &filter->plan_capacity, (size_t)block->id + 1, sizeof *filter->plans);
    memset(filter->plans + old_capacity, 0, (filter->plan_capacity - old_capacity) * sizeof *filter->plans);
    struct plan *plan = &filter->plans[block->id];
    *plan =
        (struct plan){.counts = {block->length}, .first_line = NO_LINE, .last_line = NO_LINE, .state = PLAN_IMPOSSIBLE};
    if (block->id && (!walker->fetch.port || plan_fetches(walker, block, plan)) && plan_steps(walker, block, plan))
        plan->state = plan->last_line - plan->first_line < 2 ? PLAN_ONE_OR_TWO_LINES : PLAN_LONG;
    return plan;
}

static ALWAYS_INLINE const struct plan *plan_of(const struct functional *walker, const struct block *block) {
    const struct filter *filter = walker->filter;
    bool made = block->id < filter->plan_capacity && filter->plans[block->id].state != PLAN_UNMADE;
    return LIKELY(made) ? &filter->plans[block->id] : make_plan(walker, block);
}

/* Data. */

/* Makes an access to one line or two, if it is a repeat on each. */
static ALWAYS_INLINE bool try_repeat(struct functional *walker, enum packet_cause cause, enum use use, uint64_t line,
                                     uint64_t lines) {
    struct recent_lines *recent = cause == CAUSE_FETCH ? &walker->filter->code : &walker->filter->data;
    struct port *port = cause == CAUSE_FETCH ? walker->fetch.port : walker->data.port;
    uint64_t last = line + lines - 1;
    if (*recent_entry(recent, use, line) != line || lines > 2 || *recent_entry(recent, use, last) != last)
        return false;
    if (walker->setup.warms)
        return true;
    recent_stamp(recent, line, recent->mask, recent->clock);
    recent_stamp(recent, last, recent->mask, recent->clock);
    port->ops->count_repeats(port, cause, walker->setup.rules.spanning == SPANNING_EACH ? lines : 1);
    return true;
}

static NEVER_INLINE void run_step(struct functional *walker, const struct step *step, uint64_t address) {
    struct recent_lines *recent = &walker->filter->data;
    const struct entrance *to = &walker->data;
    uint64_t line = address >> to->line_shift;
    uint64_t lines = lines_spanned(to, address, step->last_offset);
    enum packet_cause cause = step->use == USE_WRITE ? CAUSE_STORE : CAUSE_LOAD;
    if (try_repeat(walker, cause, step->use, line, lines))
        return;
    if (lines > 1 || step->use == USE_OTHER) {
        functional_run_operand(walker, step->pc, step->operand, address);
        recent_review(recent, to, line, lines);
        return;
    }
    uint64_t physical = functional_translate(walker, CAUSE_LOAD, address);
    /* With lent stamps the filter knows nearly all that the cache holds, so a probe would only fail. */
    bool is_likely_absent = recent->lent && *recent_entry(recent, USE_READ, line) != line;
    if (is_likely_absent || !functional_try_hit(walker, to, address, physical, step->pc, cause)) {
        uint64_t size = min_u64(max_u64(step->operand.size, 1), bytes_to_line_end(to, address));
        functional_send(walker, to, address, physical, size, step->pc, cause);
        recent_review(recent, to, line, 1);
        return;
    }
    recent_note_hit(recent, to, line, step->use);
}

static ALWAYS_INLINE bool is_repeat(const struct recent_lines *recent, const struct step *step, uint64_t address,
                                    uint64_t shift, uint64_t mask) {
    uint64_t line = address >> shift, last_line = (address + step->last_offset) >> shift;
    return !((recent->sets[line & mask].lines[step->use] ^ line) | (last_line ^ line));
}

static ALWAYS_INLINE const uint64_t *run_steps(struct functional *walker, const uint32_t *list, size_t count,
                                               const uint64_t *addresses, bool warms) {
    const struct recent_lines *recent = &walker->filter->data;
    const struct step *steps = walker->filter->steps;
    uint64_t shift = walker->data.line_shift, mask = recent->mask, repeats = count, repeated_writes = 0;
    for (size_t i = 0; i < count; i++, repeats--) {
        tick_t clock = *recent->clock;
        for (; i < count && is_repeat(recent, &steps[list[i]], addresses[i], shift, mask); i++) {
            repeated_writes += steps[list[i]].use;
            if (!warms)
                recent_stamp(recent, addresses[i] >> shift, mask, &clock);
        }
        *recent->clock = clock;
        if (i == count)
            break;
        run_step(walker, &steps[list[i]], addresses[i]);
    }
    if (!warms) {
        struct port *port = walker->data.port;
        port->ops->count_repeats(port, CAUSE_LOAD, repeats - repeated_writes);
        port->ops->count_repeats(port, CAUSE_STORE, repeated_writes);
    }
    return addresses + count;
}

static NEVER_INLINE const uint64_t *count_steps(struct functional *walker, const uint32_t *list, size_t count,
                                                const uint64_t *addresses) {
    return run_steps(walker, list, count, addresses, false);
}

static const uint64_t *warm_steps(struct functional *walker, const uint32_t *list, size_t count,
                                  const uint64_t *addresses) {
    return run_steps(walker, list, count, addresses, true);
}

/* Records. */

static ALWAYS_INLINE void warm_code(struct functional *walker, const struct instruction *record) {
    unsigned shift = walker->fetch.line_shift;
    for (uint64_t line = record->pc >> shift, last = last_line_of(walker, record);; line++) {
        uint64_t *entry = recent_entry(&walker->filter->code, USE_READ, line);
        if (*entry != line)
            functional_fetch(walker, max_u64(line << shift, record->pc), 1);
        *entry = line;
        if (LIKELY(line >= last))
            return;
    }
}

static ALWAYS_INLINE void warm_record(struct functional *walker, const struct instruction *record,
                                      const uint64_t *addresses) {
    const struct recent_lines *recent = &walker->filter->data;
    walker->syscalls += record->op == OP_SYSCALL;
    if (LIKELY(!(record->flags & INSTRUCTION_BARE) && walker->fetch.port))
        warm_code(walker, record);
    for (unsigned i = 0; i < record->operand_count; i++) {
        struct step step = step_of(walker, record, i);
        if (!is_repeat(recent, &step, addresses[i], walker->data.line_shift, recent->mask))
            run_step(walker, &step, addresses[i]);
    }
}

/* These two keep the filter true, for the planned blocks around the record. */
static NEVER_INLINE void count_filtered_fetch(struct functional *walker, const struct instruction *record) {
    const struct entrance *to = &walker->fetch;
    uint64_t line = record->pc >> to->line_shift;
    uint64_t lines = lines_spanned(to, record->pc, last_offset(walker, record->length));
    if (try_repeat(walker, CAUSE_FETCH, USE_READ, line, lines))
        return;
    functional_fetch(walker, record->pc, max_u64(record->length, 1));
    recent_review(&walker->filter->code, to, line, lines);
}

static NEVER_INLINE void count_filtered_operand(struct functional *walker, const struct instruction *record,
                                                unsigned index, uint64_t address) {
    struct step step = step_of(walker, record, index);
    if (LIKELY(!is_upkeep(step.operand))) {
        run_step(walker, &step, address);
        return;
    }
    functional_run_operand(walker, step.pc, step.operand, address);
    recent_forget_bytes(&walker->filter->code, &walker->fetch, address, step.operand.size);
    recent_forget_bytes(&walker->filter->data, &walker->data, address, step.operand.size);
}

static void count_record(struct functional *walker, const struct instruction *record, const uint64_t *addresses) {
    bool fetches = !(record->flags & INSTRUCTION_BARE) && walker->fetch.port;
    if (fetches && walker->filter)
        count_filtered_fetch(walker, record);
    else if (fetches)
        functional_fetch(walker, record->pc, max_u64(record->length, 1));
    for (unsigned i = 0; i < record->operand_count; i++) {
        walker->stats.loads += access_loads(record->operands[i].kind);
        walker->stats.stores += access_stores(record->operands[i].kind);
        if (walker->filter)
            count_filtered_operand(walker, record, i, addresses[i]);
        else
            functional_run_operand(walker, record->pc, functional_operand(walker, record, i), addresses[i]);
    }
}

static ALWAYS_INLINE const uint64_t *run_record(struct functional *walker, const struct instruction *record,
                                                const uint64_t *addresses, bool warms) {
    walker->stats.instructions += !(record->flags & INSTRUCTION_BARE);
    if (warms)
        warm_record(walker, record, addresses);
    else
        count_record(walker, record, addresses);
    return addresses + record->operand_count;
}

static ALWAYS_INLINE const uint64_t *run_unplanned(struct functional *walker, const struct block *block,
                                                   const uint64_t *addresses, bool warms) {
    for (unsigned i = 0; i < block->length; i++)
        addresses = run_record(walker, &block->code[i], addresses, warms);
    return addresses;
}

/* Blocks. */

/* Touching the lines again changes nothing, so after a failure the block can still be fetched from its start. */
static NEVER_INLINE bool touch_code(struct functional *walker, const struct plan *plan) {
    struct recent_lines *recent = &walker->filter->code;
    for (uint64_t line = plan->first_line; walker->fetch.port && line <= plan->last_line; line++) {
        uint64_t address = line << walker->fetch.line_shift;
        if (*recent_entry(recent, USE_READ, line) == line) {
            recent_stamp(recent, line, recent->mask, recent->clock);
            continue;
        }
        if (walker->setup.warms || !functional_try_hit(walker, &walker->fetch, address, address, address, CAUSE_FETCH))
            return false;
        walker->filter->uncounted_fetches--; /* the plan counts it too */
        recent_note_hit(recent, &walker->fetch, line, USE_READ);
    }
    return true;
}

/* Runs a block of which a line must be brought in, in order with the `waiting` steps and its own, which follow them. */
static NEVER_INLINE const uint64_t *count_with_fetch_misses(struct functional *walker, const struct block *block,
                                                            const struct plan *plan, size_t waiting,
                                                            const uint64_t *addresses) {
    const uint32_t *list = walker->filter->list;
    uint64_t line = NO_LINE;
    for (const struct instruction *record = block->code; record < block->code + block->length; record++) {
        if (last_line_of(walker, record) == line) {
            walker->filter->uncounted_fetches++;
        } else {
            addresses = count_steps(walker, list, waiting, addresses);
            list += waiting;
            waiting = 0;
            line = last_line_of(walker, record);
            functional_fetch(walker, record->pc, max_u64(record->length, 1));
        }
        waiting += record->operand_count;
    }
    recent_review(&walker->filter->code, &walker->fetch, plan->first_line, plan->last_line - plan->first_line + 1);
    return count_steps(walker, list, waiting, addresses);
}

static NEVER_INLINE const uint64_t *warm_with_fetch_misses(struct functional *walker, const struct block *block,
                                                           size_t waiting, const uint64_t *addresses) {
    addresses = warm_steps(walker, walker->filter->list, waiting, addresses);
    for (const struct instruction *record = block->code; record < block->code + block->length; record++) {
        warm_record(walker, record, addresses);
        addresses += record->operand_count;
    }
    return addresses;
}

/* Where a run of planned blocks has got to. */
struct progress {
    const struct block *block;
    uint32_t *waiting; /* the end of the list of steps */
    block_counts counts;
};

static ALWAYS_INLINE void list_block(struct progress *at, const struct plan *plan) {
    step_list_add(at->waiting, plan->first_step, at->block->address_count);
    at->waiting += at->block++->address_count;
    at->counts += plan->counts;
}

/* Lists blocks while their code is one or two recent lines. It makes no call, so its state stays in registers. */
static ALWAYS_INLINE void list_repeats(struct filter *filter, struct progress *progress, const struct block *end,
                                       bool warms) {
    const struct recent_lines *recent = &filter->code;
    const struct plan *plans = filter->plans;
    uint64_t mask = recent->mask, capacity = filter->plan_capacity;
    tick_t clock = *recent->clock;
    struct progress at = *progress;
    while (at.block != end && at.waiting < filter->list + STEP_LIST_FULL && at.block->id < capacity) {
        const struct plan *plan = &plans[at.block->id];
        uint64_t first = plan->first_line, last = plan->last_line;
        if (plan->state != PLAN_ONE_OR_TWO_LINES || recent->sets[first & mask].lines[USE_READ] != first ||
            recent->sets[last & mask].lines[USE_READ] != last)
            break;
        if (!warms) {
            recent_stamp(recent, first, mask, &clock);
            recent_stamp(recent, last, mask, &clock);
        }
        list_block(&at, plan);
    }
    *recent->clock = clock;
    *progress = at;
}

/* Goes at most as far as `end` or a block that has no plan, and returns where it stopped. */
static ALWAYS_INLINE const struct block *run_planned(struct functional *walker, const struct block *block,
                                                     const struct block *end, const uint64_t **addresses, bool warms) {
    enum { MOST_BLOCKS = 1 << 15 }; /* so that the counts fit their lanes */
    struct filter *filter = walker->filter;
    struct progress at = {.block = block, .waiting = filter->list};
    end = block + min_u64((size_t)(end - block), MOST_BLOCKS);
    for (;;) {
        list_repeats(filter, &at, end, warms);
        size_t waiting = (size_t)(at.waiting - filter->list);
        const struct plan *plan = at.block != end && waiting < STEP_LIST_FULL ? plan_of(walker, at.block) : NULL;
        if (!plan || plan->state == PLAN_IMPOSSIBLE)
            break;
        list_block(&at, plan);
        if (touch_code(walker, plan))
            continue;
        *addresses = warms ? warm_with_fetch_misses(walker, at.block - 1, waiting, *addresses)
                           : count_with_fetch_misses(walker, at.block - 1, plan, waiting, *addresses);
        at.counts[FETCHES] -= plan->counts[FETCHES];
        at.waiting = filter->list;
    }
    *addresses =
        (warms ? warm_steps : count_steps)(walker, filter->list, (size_t)(at.waiting - filter->list), *addresses);
    walker->stats.instructions += at.counts[INSTRUCTIONS];
    if (warms)
        return at.block;
    walker->stats.loads += at.counts[LOADS];
    walker->stats.stores += at.counts[STORES];
    if (walker->fetch.port)
        walker->fetch.port->ops->count_repeats(walker->fetch.port, CAUSE_FETCH,
                                               at.counts[FETCHES] + filter->uncounted_fetches);
    filter->uncounted_fetches = 0;
    return at.block;
}

/* It adds the records that count as no instruction to `*bare`. */
static ALWAYS_INLINE const uint64_t *run_blocks(struct functional *walker, const struct block *blocks, size_t count,
                                                const uint64_t *addresses, uint64_t *bare, bool warms) {
    for (const struct block *block = blocks; block != blocks + count;) {
        if (!walker->filter || plan_of(walker, block)->state == PLAN_IMPOSSIBLE) {
            *bare += block_is_bare(block) ? block->length : 0;
            addresses = run_unplanned(walker, block++, addresses, warms);
            continue;
        }
        block = run_planned(walker, block, blocks + count, &addresses, warms);
    }
    return addresses;
}

static NEVER_INLINE const uint64_t *count_blocks(struct functional *walker, const struct block *blocks, size_t count,
                                                 const uint64_t *addresses, uint64_t *bare) {
    return run_blocks(walker, blocks, count, addresses, bare, false);
}

static NEVER_INLINE const uint64_t *warm_blocks(struct functional *walker, const struct block *blocks, size_t count,
                                                const uint64_t *addresses, uint64_t *bare) {
    return run_blocks(walker, blocks, count, addresses, bare, true);
}

void functional_run_blocks(struct functional *walker, const struct block *blocks, size_t count,
                           const uint64_t *addresses) {
    (walker->setup.warms ? warm_blocks : count_blocks)(walker, blocks, count, addresses, &(uint64_t){0});
}

/* Runs whole blocks from the cursor, and returns their units. */
static uint64_t pass_blocks(struct functional *walker, struct cursor *cursor, size_t count) {
    uint64_t before = walker->stats.instructions, bare = 0;
    cursor->address =
        (walker->setup.warms ? warm_blocks : count_blocks)(walker, cursor->block, count, cursor->address, &bare);
    uint64_t instructions = walker->stats.instructions - before;
    cursor->block += count;
    cursor->passed += instructions + bare;
    return cursor->source->info.facts & TRACE_HAS_INSTRUCTIONS ? instructions : instructions + bare;
}

void functional_run_batch(struct functional *walker, struct cursor *cursor, uint64_t *units) {
    while (cursor->block != cursor->blocks_end) {
        /* So many blocks are sure to fit, with no look at their lengths. */
        size_t whole = min_u64(*units / MAX_BLOCK_LENGTH, (size_t)(cursor->blocks_end - cursor->block));
        if (!cursor->offset && (whole || trace_units(&cursor->source->info, cursor->block) <= *units)) {
            *units -= pass_blocks(walker, cursor, max_u64(whole, 1));
            continue;
        }
        if (!*units)
            return;
        run_record(walker, &cursor->block->code[cursor->offset], cursor->address, walker->setup.warms);
        *units -= trace_units(&cursor->source->info, cursor->block) > 0;
        cursor_pass_source_record(cursor);
    }
}
