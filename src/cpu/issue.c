#include "cpu/issue.h"

#include "cpu/fetch.h"
#include "cpu/followers.h"
#include "cpu/parked.h"

#include <inttypes.h>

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

static ALWAYS_INLINE void announce(struct core *core, struct waiters waiters, uint64_t completed) {
    for (uint64_t link = waiters.first_follower; link; link = core->entries[link - 1].waiters.next_follower)
        issue_wake(core, link - 1);
    wake_waiters(core, waiters.edges, completed);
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

static NEVER_INLINE void finish_serial(struct core *core, uint64_t number) {
    const struct entry *entry = entry_at(core, number);
    if (core->window.barrier == (UNRESOLVED | number))
        core->window.barrier = entry->completed;
    if (entry->notes.op == OP_CSR || entry->notes.op == OP_SYSCALL)
        hold_longer(core, entry->completed, STALL_SERIALIZE);
}

/* `result` is its issue, or when its loads have their data. Its stores are left to the caller. */
static ALWAYS_INLINE void finish(struct core *core, uint64_t number, struct entry *entry, uint64_t result,
                                 enum shape shape) {
    const struct uop *uop = entry->uop;
    uint64_t completed = entry->completed = result + uop->latency;
    for (unsigned i = 0; is_quick(shape) ? i < QUICK_DESTINATIONS : i < MAX_DESTINATIONS && uop->destinations[i]; i++) {
        uint64_t *ready = &core->register_ready[uop->destinations[i]];
        *ready = *ready == (UNRESOLVED | number) ? completed : *ready;
    }
    if (shape != SHAPE_COMPUTE && !(uop->needs & LEAVES_QUEUE))
        issue_leave_queue(core, result);
    if (UNLIKELY(entry->notes.marks & MARK_HOLDS_FETCH))
        fetch_redirect(core, entry);
    if (!is_quick(shape) && UNLIKELY(uop->notes.shape == SHAPE_SERIAL))
        finish_serial(core, number);
    announce(core, entry->waiters, completed);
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
    bool divides = uop->notes.op == OP_DIVIDE || uop->notes.op == OP_FP_DIVIDE || uop->notes.op == OP_FP_SQRT;
    return divides && !core->config.pipelined_divide ? uop->needs & (LANE(LANE_MULTIPLY) | LANE(LANE_FP_MULTIPLY)) : 0;
}

/* Books the first cycle from `ready` that has room. Returns NEVER if that is out of reach. */
static ALWAYS_INLINE uint64_t book(struct core *core, const struct uop *uop, uint64_t ready, enum shape shape) {
    struct units *units = &core->units;
    uint64_t now = core->window.now, cycle = units_find(units, ready, uop->needs, now);
    uint64_t lane = !is_quick(shape) && uop->notes.shape == SHAPE_GENERAL ? held_lane(core, uop) : 0;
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

static ALWAYS_INLINE uint64_t earliest_issue(const struct core *core, uint64_t ready) {
    return max_u64(ready, max_u64(core->window.now, core->units.swept));
}

/* For an instruction that is too far ahead to book. */
static void postpone(struct core *core, uint64_t number, uint64_t ready) {
    agenda_add_instruction(core, number, max_u64(ready, core->window.now + BOOKING_REACH) - BOOKING_REACH / 2);
}

/* Returns whether its result is known. */
static ALWAYS_INLINE bool issue(struct core *core, uint64_t number, struct entry *entry, struct parked *parked,
                                enum shape shape) {
    bool loads = is_quick(shape) ? shape == SHAPE_LOAD : uop_loads(entry->uop);
    if (loads && parked->times[EDGE_FORWARD] > parked->times[EDGE_ISSUE])
        check_for_violation(core, entry, parked);
    uint64_t ready = earliest_issue(core, parked->times[EDGE_ISSUE]);
    uint64_t cycle = book(core, entry->uop, ready, shape);
    if (UNLIKELY(cycle == NEVER)) {
        postpone(core, number, ready);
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
    if ((shape == SHAPE_COMPUTE || !parked->issued) && !issue(core, number, entry, parked, shape))
        return;
    finish(core, number, entry, parked->times[EDGE_RESULT], shape);
    for (unsigned i = 0; i < (is_quick(shape) ? shape == SHAPE_STORE : entry->uop->store_entries); i++)
        store_at(core, parked->first_store + i)->ready = entry->completed;
}

NEVER_INLINE void issue_resume(struct core *core, uint64_t number) {
    struct entry *entry = entry_at(core, number);
    switch (entry->notes.shape) {
    case SHAPE_COMPUTE: resume_as(core, number, entry, SHAPE_COMPUTE); break;
    case SHAPE_LOAD: resume_as(core, number, entry, SHAPE_LOAD); break;
    case SHAPE_STORE: resume_as(core, number, entry, SHAPE_STORE); break;
    default: resume_as(core, number, entry, SHAPE_GENERAL);
    }
}

/* A load that misses is a follower no longer. */
static ALWAYS_INLINE bool follower_hits(struct core *core, uint64_t number, struct entry *entry) {
    uint64_t physical = 0;
    enum attempt attempt = access_attempt(core, ATTEMPT_UNTRANSLATED, entry->address, &physical, entry->uop->pc,
                                          CAUSE_LOAD, entry->uop->size, entry->issued);
    if (attempt == ATTEMPT_HIT)
        return true;
    entry->notes.marks &= ~MARK_FOLLOWS;
    await_data(core, number, entry, attempt == ATTEMPT_TRANSLATED, physical);
    return false;
}

static ALWAYS_INLINE void resume_follower(struct core *core, uint64_t number, struct entry *entry, enum shape shape) {
    if (!follower_is_free(core, entry, shape))
        return;
    const struct uop *uop = entry->uop;
    uint64_t ready = earliest_issue(core, entry->issued), result = book(core, uop, ready, shape);
    if (UNLIKELY(result == NEVER)) {
        postpone(core, number, ready);
        return;
    }
    entry->issued = result;
    if (shape != SHAPE_LOAD) {
        entry->notes.back = result > ready ? STALL_UNITS : STALL_DEPENDENCE;
    } else {
        if (!follower_hits(core, number, entry))
            return;
        result += core->timing.load_to_use;
    }
    if (shape == SHAPE_STORE)
        core->stores[(union leaders){.word = entry->completed}.store].ready = result + uop->latency;
    finish(core, number, entry, result, shape);
}

static NEVER_INLINE void resume_following_access(struct core *core, uint64_t number, struct entry *entry) {
    if (entry->notes.shape == SHAPE_LOAD)
        resume_follower(core, number, entry, SHAPE_LOAD);
    else
        resume_follower(core, number, entry, SHAPE_STORE);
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
        if (!(entry->notes.marks & MARK_FOLLOWS))
            issue_resume(core, number);
        else if (entry->notes.shape == SHAPE_COMPUTE)
            resume_follower(core, number, entry, SHAPE_COMPUTE);
        else
            resume_following_access(core, number, entry);
    }
}
