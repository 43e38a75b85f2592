/* A stage that passes `width` items a cycle, in order. A slot is a cycle and, in its low bits, a place in that cycle.
 * The whole state of such a stage is its next free slot, and an item's slot is one maximum, with no branch. */
#pragma once

#include "base/util.h"

enum { RATE_PLACES = 64 };

struct rate {
    uint64_t width;
    uint64_t leap; /* takes only the last place of a cycle into the next */
};

static inline struct rate rate_of(uint64_t width) {
    return (struct rate){width, RATE_PLACES - width + 1};
}

static inline uint64_t slot_cycle(uint64_t slot) {
    return slot / RATE_PLACES;
}

/* The first slot that is neither before `next_free` nor before the cycle. */
static inline uint64_t slot_from(uint64_t next_free, uint64_t cycle) {
    return max_u64(next_free, cycle * RATE_PLACES);
}

static inline uint64_t slot_after(const struct rate *rate, uint64_t slot) {
    return max_u64(slot + 1, (slot + rate->leap) & -(uint64_t)RATE_PLACES);
}

static inline uint64_t slots_before(uint64_t width, uint64_t slot) {
    return slot_cycle(slot) * width + slot % RATE_PLACES;
}
