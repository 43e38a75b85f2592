/* A stage that passes `width` items a cycle, in order. Slot n lies in cycle n / width, so the whole state of such a
 * stage is its next free slot, and an item's place is one maximum, with no branch and no loop over cycles. */
#pragma once

#include "base/util.h"

struct rate {
    uint64_t width, inverse;
};

static inline struct rate rate_of(uint64_t width) {
    return (struct rate){width, (UINT64_C(1) << 63) / width + 1};
}

/* Divides by multiplying; exact for slots below 2^63 / width. */
static inline uint64_t rate_cycle(struct rate rate, uint64_t slot) {
    return (uint64_t)(((unsigned __int128)(slot << 1) * rate.inverse) >> 64);
}

/* The first slot that is neither before `next_free` nor before the cycle. */
static inline uint64_t rate_slot(struct rate rate, uint64_t next_free, uint64_t cycle) {
    return max_u64(next_free, cycle * rate.width);
}
