/* Times an instruction of a quick shape as it is dispatched: a short cut through issue.c. It is parked if that
 * cannot be done yet. Inlined with the shape as a constant. What is rare is out of line, in quick.c. */
#pragma once

#include "cpu/access.h"
#include "cpu/followers.h"
#include "cpu/issue.h"
#include "cpu/park.h"

enum quick_outcome {
    QUICK_TIMED,
    QUICK_PARKED,
    QUICK_TO_RESUME, /* parked with nothing to wait for: the caller must call issue_resume */
};

/* What a quick path is told, and what it finds. */
struct quick {
    struct entry *entry;
    const struct uop *uop;
    uint64_t now;
    uint64_t cycle; /* the earliest issue; afterwards, if it is timed, its completion */
};

/* The earliest issue, from `ready` on, for a load that a store supplies; UNRESOLVED if that is for the general path to
 * say; or 0 if no store does. */
uint64_t quick_forwarded_issue(struct core *core, const struct entry *load, uint64_t ready);
/* Goes on with a load that has issued and has no lease. Returns whether it hit; if not, it is parked. */
bool quick_load_unleased(struct core *core, struct entry *load, enum attempt attempt, uint64_t physical);

/* Each parks it as a follower, if it can be one. */
bool quick_load_follows(struct core *core, struct entry *load, uint64_t after);
bool quick_store_follows(struct core *core, struct entry *store, struct memory_order order);

static ALWAYS_INLINE void quick_await_sources(const struct core *core, struct quick *quick) {
#pragma GCC unroll 4
    for (unsigned i = 0; i < QUICK_SOURCES; i++)
        quick->cycle = max_u64(quick->cycle, core->register_ready[quick->uop->sources[i]]);
}

/* Fails if the cycle is UNRESOLVED or out of reach. The units' `latest` is left to the caller. */
static ALWAYS_INLINE bool quick_book(struct core *core, struct quick *quick, enum shape shape) {
    for (; quick->cycle - quick->now < BOOKING_REACH; quick->cycle++) {
        if (LIKELY(units_try_book(&core->units, quick->cycle, quick->uop->needs))) {
            quick->entry->issued = quick->cycle;
            return true;
        }
        if (shape != SHAPE_LOAD)
            quick->entry->notes.back = STALL_UNITS;
    }
    return false;
}

static ALWAYS_INLINE enum quick_outcome quick_complete(struct core *core, struct quick *quick) {
    quick->entry->completed = quick->cycle += quick->uop->latency;
    write_quick_destinations(core, quick->uop, quick->cycle);
    return QUICK_TIMED;
}

static ALWAYS_INLINE enum quick_outcome quick_compute(struct core *core, struct quick *quick, bool may_follow) {
    quick_await_sources(core, quick);
    if (quick_book(core, quick, SHAPE_COMPUTE))
        return quick_complete(core, quick);
    if (may_follow && follower_park(core, quick->entry, quick->now + 1, 0, SHAPE_COMPUTE))
        return QUICK_PARKED;
    core->window.now = quick->now;
    return park_compute(core, quick->entry) ? QUICK_PARKED : QUICK_TO_RESUME;
}

static ALWAYS_INLINE enum quick_outcome quick_load(struct core *core, struct quick *quick, bool may_follow) {
    struct entry *entry = quick->entry;
    struct memory_order order = {0};
    quick_await_sources(core, quick);
    if (core->config.disambiguation != DISAMBIGUATE_ORACLE) {
        order = stores_order(core, quick->uop->pc, true, false);
        quick->cycle = max_u64(quick->cycle, order.after);
    }
    uint64_t forwarded = 0;
    if (!(quick->cycle & UNRESOLVED) &&
        UNLIKELY(stores_may_overlap(core, entry->address, quick->uop->size, quick->now))) {
        forwarded = quick_forwarded_issue(core, entry, quick->cycle);
        quick->cycle = max_u64(quick->cycle, forwarded);
    }
    if (!quick_book(core, quick, SHAPE_LOAD))
        return (may_follow && quick_load_follows(core, entry, order.after)) || park_load(core, entry, order.after)
                   ? QUICK_PARKED
                   : QUICK_TO_RESUME;
    if (forwarded) {
        core->stats.forwarded_loads++;
        quick->cycle += core->config.forward_latency;
    } else {
        uint64_t physical = 0;
        enum attempt attempt = access_attempt_leased(core, entry->address, &physical, CAUSE_LOAD, quick->uop->size,
                                                     quick->cycle, quick->now);
        if (UNLIKELY(attempt != ATTEMPT_HIT)) {
            if (!quick_load_unleased(core, entry, attempt, physical))
                return QUICK_PARKED;
            *quick = (struct quick){entry, entry->uop, entry->dispatched, entry->issued}; /* cheaper than saving */
        }
        quick->cycle += core->timing.load_to_use;
    }
    if (UNLIKELY(!(quick->uop->needs & LEAVES_QUEUE)))
        issue_leave_queue(core, quick->cycle);
    return quick_complete(core, quick);
}

/* If it is timed, the caller must drain its store, or have the drain await it. */
static ALWAYS_INLINE enum quick_outcome quick_store(struct core *core, struct quick *quick, bool may_follow) {
    struct entry *entry = quick->entry;
    const struct uop *uop = quick->uop;
    struct memory_order order = stores_order(core, uop->pc, false, true);
    quick->cycle = max_u64(quick->cycle, max_u64(max_u64(order.beside, 1) - 1, order.after));
    quick_await_sources(core, quick);
    if (!quick_book(core, quick, SHAPE_STORE))
        return (may_follow && quick_store_follows(core, entry, order)) || park_store(core, entry, order)
                   ? QUICK_PARKED
                   : QUICK_TO_RESUME;
    quick_complete(core, quick);
    stores_add(core, number_of(core, entry), uop->pc, entry->address, uop->size, quick->cycle);
    return QUICK_TIMED;
}
