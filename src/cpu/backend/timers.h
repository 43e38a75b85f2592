/* What must be done in a later cycle of the real clock: a binary heap, by cycle and then by age. */
#pragma once

#include "cpu/backend/cycles.h"
#include "kernel/component.h"

struct timer {
    uint64_t cycle;
    uint32_t age;    /* the low bits of its micro-op's number */
    uint32_t access; /* the access to go on with, or 0 to wake the micro-op */
};

struct timers {
    uint64_t count;

    struct timer *heap;
};

static inline void timers_init(struct timers *timers, struct component *core, uint64_t most) {
    timers->heap = component_state(core, most + 1, sizeof *timers->heap);
    KEEP_STATE(core, timers, heap);
}

static ALWAYS_INLINE uint64_t timers_next(const struct timers *timers) {
    return timers->count ? timers->heap[0].cycle : NEVER;
}

static ALWAYS_INLINE bool timer_precedes(struct timer first, struct timer second) {
    return first.cycle != second.cycle ? first.cycle < second.cycle : (int32_t)(first.age - second.age) < 0;
}

static inline void timers_add(struct timers *timers, struct timer timer) {
    uint64_t place = timers->count++;
    for (; place && timer_precedes(timer, timers->heap[(place - 1) / 2]); place = (place - 1) / 2)
        timers->heap[place] = timers->heap[(place - 1) / 2];
    timers->heap[place] = timer;
}

static inline struct timer timers_take(struct timers *timers) {
    struct timer *heap = timers->heap, first = heap[0], last = heap[--timers->count];
    uint64_t place = 0;
    for (uint64_t child; (child = 2 * place + 1) < timers->count; place = child) {
        child += child + 1 < timers->count && timer_precedes(heap[child + 1], heap[child]);
        if (!timer_precedes(heap[child], last))
            break;
        heap[place] = heap[child];
    }
    heap[place] = last;
    return first;
}
