#include "cpu/issue.h"

#include "cpu/access.h"
#include "cpu/fetch.h"

#include <inttypes.h>
#include <string.h>

enum { BEFORE_ISSUE, AFTER_ISSUE };

/* Functions that take a `shape` are inlined with it as a constant, if it is a quick one; that takes out their loops and
 * tests of what the shape rules out. */
static ALWAYS_INLINE bool is_quick(enum shape shape) {
    return shape < SHAPE_GENERAL;
}

/* As signed numbers, UNRESOLVED times are the least. */
static ALWAYS_INLINE void raise_time(uint64_t *time, uint64_t cycle) {
    *time = (int64_t)cycle > (int64_t)*time ? cycle : *time;
}

static ALWAYS_INLINE void add_edge(struct core *core, uint32_t *list, struct parked *consumer, enum edge_kind kind,
                                   int delay) {
    uint32_t index = core->window.free_edge;
    assert(index && "the pool covers every operand in the ROB");
    core->window.free_edge = core->edges[index].next;
    core->edges[index] = (struct edge){*list, (uint16_t)(consumer - core->parked), kind, (int8_t)delay};
    *list = index;
    consumer->waits[kind == EDGE_RESULT]++;
}

/* Makes the consumer wait for a time that may be UNRESOLVED. */
static ALWAYS_INLINE void depend(struct core *core, struct parked *consumer, uint64_t time, enum edge_kind kind,
                                 int delay) {
    if (time & UNRESOLVED)
        add_edge(core, &parked_at(core, time)->waiters, consumer, kind, delay);
    else
        raise_time(&consumer->times[kind], time + (uint64_t)delay);
}

static ALWAYS_INLINE void wake_waiters(struct core *core, uint32_t edges, uint64_t cycle) {
    if (!edges)
        return;
    uint32_t first = edges;
    struct edge *edge;
    do {
        edge = &core->edges[edges];
        struct parked *consumer = &core->parked[edge->consumer];
        raise_time(&consumer->times[edge->kind], cycle + (uint64_t)edge->delay);
        uint64_t wakes = !--consumer->waits[edge->kind == EDGE_RESULT];
        core->woken[edge->consumer / 64] |= wakes << edge->consumer % 64;
        core->window.woken += wakes;
        edges = edge->next;
    } while (edges);
    edge->next = core->window.free_edge;
    core->window.free_edge = first;
}

void issue_wake_waiters(struct core *core, uint32_t edges, uint64_t cycle) {
    wake_waiters(core, edges, cycle);
}

void issue_take_data(struct core *core, uint64_t number, uint64_t cycle, unsigned level) {
    struct parked *parked = parked_at(core, number);
    struct notes *notes = &entry_at(core, number)->notes;
    raise_time(&parked->times[EDGE_RESULT], cycle + core->timing.load_latency);
    if (level)
        notes->back = (uint8_t)max_u64(notes->back, STALL_LEVEL + level);
    if (!--parked->waits[AFTER_ISSUE])
        issue_wake(core, number & core->mask);
}

static void hold_longer(struct core *core, uint64_t cycle, enum stall cause) {
    if (cycle > core->window.floor)
        hold_dispatch(core, cycle, cause);
}

/* An in-order core dispatches nothing until it knows when its newest instruction issues. A full ROB makes it look. */
static void stop_dispatch(struct core *core, bool stopped) {
    core->window.stopped = stopped;
    core->window.used.counts[POOL_ROB] += stopped ? core->config.rob : -core->config.rob;
}

static NEVER_INLINE void finish_serial(struct core *core, uint64_t number) {
    const struct entry *entry = entry_at(core, number);
    if (core->window.barrier == (UNRESOLVED | number))
        core->window.barrier = entry->completed;
    if (entry->uop->op == OP_CSR || entry->uop->op == OP_SYSCALL)
        hold_longer(core, entry->completed, STALL_SERIALIZE);
}

static ALWAYS_INLINE void finish(struct core *core, uint64_t number, struct entry *entry, const struct parked *parked,
                                 enum shape shape) {
    const struct uop *uop = entry->uop;
    uint64_t completed = entry->completed = parked->times[EDGE_RESULT] + uop->latency;
    for (unsigned i = 0; is_quick(shape) ? i < QUICK_DESTINATIONS : i < MAX_DESTINATIONS && uop->destinations[i]; i++) {
        uint64_t *ready = &core->register_ready[uop->destinations[i]];
        *ready = *ready == (UNRESOLVED | number) ? completed : *ready;
    }
    for (unsigned i = 0; i < (is_quick(shape) ? shape == SHAPE_STORE : uop->store_entries); i++)
        store_at(core, parked->first_store + i)->ready = completed;
    if (shape != SHAPE_COMPUTE && !(uop->needs & LEAVES_QUEUE))
        issue_leave_queue(core, parked->times[EDGE_RESULT]);
    if (UNLIKELY(entry->notes.marks & MARK_HOLDS_FETCH))
        fetch_redirect(core, entry);
    if (!is_quick(shape) && UNLIKELY(uop->shape == SHAPE_SERIAL))
        finish_serial(core, number);
    wake_waiters(core, parked->waiters, completed);
}

/* A load that no store set held back, and that was ready before its store, has read stale data. It and all after it are
 * fetched again; those that are already dispatched keep their times. */
static void check_for_violation(struct core *core, struct entry *entry, struct parked *parked) {
    uint64_t forwarded = parked->times[EDGE_FORWARD];
    if (core->config.disambiguation == DISAMBIGUATE_STORE_SETS && !core->timing.in_order &&
        parked->times[EDGE_ISSUE] + core->config.forward_delay < forwarded) {
        DEBUG_LOG(&core->component, DEBUG_CORE, "the load at %#" PRIx64 " passed the store at %#" PRIx64,
                  entry->uop->pc, parked->supplier_pc);
        core->stats.order_violations++;
        store_sets_learn(core, entry->uop->pc, parked->supplier_pc);
        forwarded += core->config.violation_penalty;
        entry->notes.back = STALL_MEMORY_ORDER;
        hold_longer(core, forwarded - core->timing.issue_delay, STALL_MEMORY_ORDER);
    }
    parked->times[EDGE_ISSUE] = forwarded;
}

/* The lane that an unpipelined operation keeps busy, or 0. */
static uint64_t held_lane(const struct core *core, const struct uop *uop) {
    bool divides = uop->op == OP_DIVIDE || uop->op == OP_FP_DIVIDE || uop->op == OP_FP_SQRT;
    return divides && !core->config.pipelined_divide ? uop->needs & (LANE(LANE_MULTIPLY) | LANE(LANE_FP_MULTIPLY)) : 0;
}

/* Books the first cycle from `ready` that has room. Returns NEVER if that is out of reach. */
static ALWAYS_INLINE uint64_t book(struct core *core, const struct uop *uop, uint64_t ready, enum shape shape) {
    struct units *units = &core->units;
    uint64_t now = core->window.now, cycle = units_find(units, ready, uop->needs, now);
    uint64_t lane = !is_quick(shape) && uop->shape == SHAPE_GENERAL ? held_lane(core, uop) : 0;
    uint64_t span = lane ? uop->latency - (uop->destinations[0] ? core->config.bypass_latency : 0) : 1;
    for (uint64_t busy = 1; busy < span && cycle < now + BOOKING_REACH; busy++) {
        if (!units_fit(units, cycle + busy, lane)) {
            cycle = units_find(units, cycle + busy + 1, uop->needs, now);
            busy = 0;
        }
    }
    if (cycle >= now + BOOKING_REACH)
        return NEVER;
    units_book(units, cycle, uop->needs);
    for (uint64_t busy = 1; busy < span; busy++)
        units_book(units, cycle + busy, lane);
    return cycle;
}

/* What an operand asks of the cache when its instruction issues, or CAUSE_COUNT for nothing. */
static enum packet_cause cause_at_issue(const struct uop *uop, enum access_kind kind) {
    if (access_stores(kind) && !uop->store_entries)
        return CAUSE_STORE;
    return access_loads(kind) ? CAUSE_LOAD : kind == ACCESS_PREFETCH ? CAUSE_PREFETCH : CAUSE_COUNT;
}

static ALWAYS_INLINE unsigned operand_count(const struct uop *uop, enum shape shape) {
    return is_quick(shape) ? shape != SHAPE_COMPUTE : uop->operand_count;
}

/* Its size is at least 1. */
static ALWAYS_INLINE struct access operand_access(const struct core *core, uint64_t number, const struct entry *entry,
                                                  unsigned index, enum shape shape) {
    const struct uop *uop = entry->uop;
    struct access access = {.address = entry->address, .pc = uop->pc, .number = number, .size = uop->size};
    if (is_quick(shape)) {
        access.cause = shape == SHAPE_LOAD ? CAUSE_LOAD : CAUSE_COUNT;
        return access;
    }
    const struct memory_operand *operand = &core->operands[number & core->mask][index];
    access.address = operand->address;
    access.size = (uint16_t)max_u64(operand->operand.size, 1);
    access.cause = cause_at_issue(uop, operand->operand.kind);
    return access;
}

static ALWAYS_INLINE void start_accesses(struct core *core, uint64_t number, const struct entry *entry,
                                         struct parked *parked, enum shape shape) {
    uint64_t cycle = entry->issued, *result = &parked->times[EDGE_RESULT];
    raise_time(result, cycle + 1);
    for (unsigned i = 0; i < operand_count(entry->uop, shape); i++) {
        struct access access = operand_access(core, number, entry, i, shape);
        if (access.cause == CAUSE_COUNT)
            continue;
        if (parked->supplied >> i & 1) {
            core->stats.forwarded_loads++;
            raise_time(result, cycle + core->config.forward_latency);
            continue;
        }
        enum attempt attempt = ATTEMPT_UNTRANSLATED;
        if (access.cause != CAUSE_PREFETCH)
            attempt = access_attempt(core, attempt, access.address, &access.physical, access.pc, access.cause,
                                     access.size, cycle);
        if (attempt == ATTEMPT_HIT) {
            raise_time(result, cycle + core->timing.load_to_use);
        } else {
            access.translated = attempt == ATTEMPT_TRANSLATED;
            parked->waits[AFTER_ISSUE]++;
            *access_defer(core, number, cycle) = access;
        }
    }
}

/* Returns whether its result is known. */
static ALWAYS_INLINE bool issue(struct core *core, uint64_t number, struct entry *entry, struct parked *parked,
                                enum shape shape) {
    bool loads = is_quick(shape) ? shape == SHAPE_LOAD : uop_loads(entry->uop);
    uint64_t now = core->window.now;
    if (loads && parked->times[EDGE_FORWARD] > parked->times[EDGE_ISSUE])
        check_for_violation(core, entry, parked);
    uint64_t ready = max_u64(parked->times[EDGE_ISSUE], max_u64(now, core->units.swept));
    uint64_t cycle = book(core, entry->uop, ready, shape);
    if (UNLIKELY(cycle == NEVER)) {
        agenda_add_instruction(core, number, max_u64(ready, now + BOOKING_REACH) - BOOKING_REACH / 2);
        return false;
    }
    parked->issued = true;
    entry->issued = cycle;
    if (!loads && (is_quick(shape) || entry->notes.back == STALL_DEPENDENCE))
        entry->notes.back = cycle > ready ? STALL_UNITS : STALL_DEPENDENCE;
    if (UNLIKELY(core->timing.in_order)) {
        stop_dispatch(core, false);
        issue_keep_order(core, cycle);
    }
    raise_time(&parked->times[EDGE_RESULT], cycle);
    if (loads)
        start_accesses(core, number, entry, parked, shape);
    return (is_quick(shape) && !loads) || !--parked->waits[AFTER_ISSUE];
}

static ALWAYS_INLINE void resume_as(struct core *core, uint64_t number, struct entry *entry, enum shape shape) {
    struct parked *parked = parked_at(core, number);
    if ((shape != SHAPE_COMPUTE && parked->issued) || issue(core, number, entry, parked, shape))
        finish(core, number, entry, parked, shape);
}

static NEVER_INLINE void resume(struct core *core, uint64_t number) {
    struct entry *entry = entry_at(core, number);
    switch (entry->uop->shape) {
    case SHAPE_COMPUTE: resume_as(core, number, entry, SHAPE_COMPUTE); break;
    case SHAPE_LOAD: resume_as(core, number, entry, SHAPE_LOAD); break;
    case SHAPE_STORE: resume_as(core, number, entry, SHAPE_STORE); break;
    default: resume_as(core, number, entry, SHAPE_GENERAL);
    }
}

void issue_resume_woken(struct core *core) {
    for (uint64_t number = core->window.committing; core->window.woken;) {
        uint64_t *word = &core->woken[(number & core->mask) / 64], later = *word >> number % 64;
        if (!later) {
            number = (number | 63) + 1;
            continue;
        }
        number += (uint64_t)__builtin_ctzll(later);
        *word &= ~(UINT64_C(1) << number % 64);
        core->window.woken--;
        struct entry *entry = entry_at(core, number);
        if (entry->uop->shape == SHAPE_COMPUTE)
            resume_as(core, number, entry, SHAPE_COMPUTE);
        else
            resume(core, number);
    }
}

static ALWAYS_INLINE void depend_on_stores(struct core *core, uint64_t number, struct entry *entry,
                                           struct parked *parked, enum shape shape) {
    for (unsigned i = 0; i < operand_count(entry->uop, shape); i++) {
        struct access access = operand_access(core, number, entry, i, shape);
        if (access.cause != CAUSE_LOAD)
            continue;
        struct store *store = stores_find(core, access.address, access.size, false);
        const struct store *beside =
            core->config.word_violations ? stores_find(core, access.address, access.size, true) : store;
        if (beside != store) { /* it supplies nothing, but passing it is a violation */
            parked->supplier_pc = beside->pc;
            depend(core, parked, beside->ready, EDGE_FORWARD, (int)core->config.forward_delay - 1);
        }
        if (!store)
            continue;
        if (store_covers(store, access.address, access.size)) {
            parked->supplied |= 1U << i;
            parked->supplier_pc = beside->pc;
            depend(core, parked, store->ready, EDGE_FORWARD, (int)core->config.forward_delay - 1);
            continue;
        }
        entry->notes.back = STALL_MEMORY_ORDER;
        if (store->written == NEVER)
            add_edge(core, &store->waiters, parked, EDGE_ISSUE, 0);
        else
            raise_time(&parked->times[EDGE_ISSUE], store->written);
    }
}

static ALWAYS_INLINE void order_in_memory(struct core *core, uint64_t number, struct entry *entry,
                                          struct parked *parked, struct memory_order order, enum shape shape) {
    depend(core, parked, core->window.barrier, EDGE_ISSUE, 0);
    depend(core, parked, order.after, EDGE_ISSUE, 0);
    bool also_loads = !is_quick(shape) && entry->uop->tally.loads; /* its own load need not wait */
    depend(core, parked, order.beside, also_loads ? EDGE_RESULT : EDGE_ISSUE, -1);
    depend_on_stores(core, number, entry, parked, shape);
    parked->first_store = core->store_queue.tail;
    for (unsigned i = 0; shape != SHAPE_LOAD && entry->uop->store_entries && i < operand_count(entry->uop, shape);
         i++) {
        struct access access = operand_access(core, number, entry, i, shape);
        if (is_quick(shape) || access_stores(core->operands[number & core->mask][i].operand.kind))
            stores_add(core, number, access.pc, access.address, access.size, UNRESOLVED | number);
    }
}

static ALWAYS_INLINE struct parked *park(struct core *core, uint64_t number, struct entry *entry) {
    struct parked *parked = parked_at(core, number);
    memset(parked, 0, offsetof(struct parked, first_store));
    parked->times[EDGE_ISSUE] = core->window.now + core->timing.issue_delay;
    parked->waits[AFTER_ISSUE] = 1;
    entry->completed = UNRESOLVED;
    return parked;
}

static ALWAYS_INLINE void claim_destinations(struct core *core, uint64_t number, const struct uop *uop,
                                             enum shape shape) {
    for (unsigned i = 0; i < (is_quick(shape) ? QUICK_DESTINATIONS : MAX_DESTINATIONS); i++)
        core->register_ready[uop->destinations[i]] = UNRESOLVED | number;
    core->register_ready[0] = 0;
}

/* Which sources are unresolved is hard for the host to predict, so they are gathered first. */
static ALWAYS_INLINE void depend_on_sources(struct core *core, const struct uop *uop, struct parked *parked,
                                            unsigned count) {
    unsigned unresolved = 0;
    uint64_t ready = parked->times[EDGE_ISSUE];
#pragma GCC unroll 4
    for (unsigned i = 0; i < count; i++) {
        raise_time(&ready, core->register_ready[uop->sources[i]]);
        unresolved |= (unsigned)(core->register_ready[uop->sources[i]] / UNRESOLVED) << i;
    }
    parked->times[EDGE_ISSUE] = ready;
    for (; unresolved; unresolved &= unresolved - 1) {
        uint64_t producer = core->register_ready[uop->sources[__builtin_ctz(unresolved)]];
        add_edge(core, &parked_at(core, producer)->waiters, parked, EDGE_ISSUE, 0);
    }
}

static ALWAYS_INLINE void park_as(struct core *core, uint64_t number, struct memory_order order, enum shape shape) {
    struct entry *entry = entry_at(core, number);
    const struct uop *uop = entry->uop;
    struct parked *parked = park(core, number, entry);
    depend_on_sources(core, uop, parked, is_quick(shape) ? QUICK_SOURCES : uop->address_sources);
    for (unsigned i = uop->address_sources; !is_quick(shape) && i < MAX_SOURCES && uop->sources[i]; i++)
        depend(core, parked, core->register_ready[uop->sources[i]], EDGE_RESULT, 0);
    claim_destinations(core, number, uop, shape);
    if (!is_quick(shape) && UNLIKELY(uop->updated_base) && !parked->waits[BEFORE_ISSUE])
        core->register_ready[uop->updated_base] = parked->times[EDGE_ISSUE] + core->config.alu_latency;
    if (operand_count(uop, shape))
        order_in_memory(core, number, entry, parked, order, shape);
    if (!is_quick(shape) && UNLIKELY(uop->shape == SHAPE_SERIAL)) {
        entry->notes.back = STALL_SERIALIZE;
        core->window.barrier = UNRESOLVED | number;
    }
    if (UNLIKELY(core->timing.in_order))
        stop_dispatch(core, true);
    if (!parked->waits[BEFORE_ISSUE])
        resume(core, number);
}

void issue_general(struct core *core, uint64_t number) {
    const struct uop *uop = entry_at(core, number)->uop;
    struct memory_order order = {0};
    if (uop->operand_count)
        order = stores_order(core, uop->pc, uop->tally.loads, uop->store_entries);
    park_as(core, number, order, SHAPE_GENERAL);
}

void issue_park_compute(struct core *core, uint64_t number) {
    park_as(core, number, (struct memory_order){0}, SHAPE_COMPUTE);
}

void issue_park_access(struct core *core, uint64_t number, struct memory_order order) {
    if (entry_at(core, number)->uop->shape == SHAPE_LOAD)
        park_as(core, number, (struct memory_order){.after = order.after}, SHAPE_LOAD);
    else
        park_as(core, number, order, SHAPE_STORE);
}

void issue_await_load(struct core *core, uint64_t number, bool translated, uint64_t physical) {
    struct entry *entry = entry_at(core, number);
    struct parked *parked = park(core, number, entry);
    parked->issued = true;
    parked->times[EDGE_RESULT] = entry->issued + 1;
    claim_destinations(core, number, entry->uop, SHAPE_LOAD);
    struct access *access = access_defer(core, number, entry->issued);
    *access = operand_access(core, number, entry, 0, SHAPE_LOAD);
    access->translated = translated;
    access->physical = physical;
}
