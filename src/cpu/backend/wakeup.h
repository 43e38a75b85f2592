/* The micro-ops that could not be timed when they were dispatched, and the wake-up lists on which they wait.
 *
 * A micro-op is on at most one list at a time: that of the youngest micro-op whose result it lacks, or that of a store
 * which must be written first. When it is woken it looks at all its operands again, and issues or joins another list.
 * Woken micro-ops go on oldest first. */
#pragma once

#include "cpu/backend/cycles.h"
#include "cpu/frontend/uop.h"
#include "kernel/component.h"

/* What a waiting micro-op read when it was dispatched. Each time may be UNRESOLVED. */
struct waiter {
    _Alignas(64) uint64_t sources[UOP_SOURCES];
    uint64_t order;      /* a load or store does not issue before this */
    uint64_t store;      /* for a load: the youngest older store that it may overlap, or 0 */
    uint64_t translated; /* when its TLB miss was answered, if it had one */
    uint32_t next;       /* on its list. Lists link places in the ring plus one, and 0 ends them */
};

struct wakeup {
    uint64_t woken_count;

    struct waiter *waiters; /* beside the ROB's entries */
    uint64_t *woken;        /* a bit for each place */
    uint64_t mask;
};

static inline void wakeup_init(struct wakeup *wakeup, struct component *core, uint64_t places) {
    wakeup->waiters = component_state(core, places, sizeof *wakeup->waiters);
    wakeup->woken = component_state(core, places / 64, sizeof *wakeup->woken);
    wakeup->mask = places - 1;
    KEEP_STATE(core, wakeup, waiters);
}

static ALWAYS_INLINE struct waiter *wakeup_waiter(const struct wakeup *wakeup, uint64_t number) {
    return &wakeup->waiters[number & wakeup->mask];
}

static ALWAYS_INLINE void wakeup_join(struct wakeup *wakeup, uint32_t *list, uint64_t number) {
    wakeup_waiter(wakeup, number)->next = *list;
    *list = (uint32_t)(number & wakeup->mask) + 1;
}

static ALWAYS_INLINE void wakeup_wake(struct wakeup *wakeup, uint64_t place) {
    DEBUG_ASSERT(!(wakeup->woken[place / 64] >> place % 64 & 1));
    wakeup->woken[place / 64] |= UINT64_C(1) << place % 64;
    wakeup->woken_count++;
}

static ALWAYS_INLINE void wakeup_wake_list(struct wakeup *wakeup, uint32_t list) {
    for (; list; list = wakeup->waiters[list - 1].next)
        wakeup_wake(wakeup, list - 1);
}

/* Takes the first woken micro-op from that number on, round the ring. There must be one. Returns its place. */
static ALWAYS_INLINE uint64_t wakeup_take(struct wakeup *wakeup, uint64_t number) {
    uint64_t later;
    while (!(later = wakeup->woken[(number & wakeup->mask) / 64] >> number % 64))
        number = (number | 63) + 1;
    uint64_t place = (number + (uint64_t)__builtin_ctzll(later)) & wakeup->mask;
    wakeup->woken[place / 64] &= ~(UINT64_C(1) << place % 64);
    wakeup->woken_count--;
    return place;
}
