/* A stage that passes `width` items a cycle, in order, through slots that are numbered from the first cycle. The whole
 * state of such a stage is its next free slot, and an item's slot is one maximum, with no branch. */
#pragma once

#include "base/util.h"

struct rate {
    uint64_t width, reciprocal;
};

static inline struct rate rate_of(uint64_t width) {
    return (struct rate){width, UINT64_MAX / width};
}

/* Divides by the width, exactly while slot * width fits in 64 bits. */
static inline uint64_t slot_cycle(const struct rate *rate, uint64_t slot) {
    return divide_by_reciprocal(slot, rate->reciprocal);
}

/* The first slot that is neither before `next_free` nor before the cycle. */
static inline uint64_t slot_from(const struct rate *rate, uint64_t next_free, uint64_t cycle) {
    return max_u64(next_free, cycle * rate->width);
}
