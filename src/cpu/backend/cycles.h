/* How the back end keeps time. */
#pragma once

#include "base/util.h"

/* A cycle that no run reaches, small enough to multiply by a width. */
#define NEVER (UINT64_C(1) << 50)

/* A time that is not known yet is this bit and the number of the micro-op that will give it. It is greater than any
 * cycle, so the latest of several times is their maximum, and names the youngest micro-op if any is unresolved. */
#define UNRESOLVED (UINT64_C(1) << 63)

/* Timestamps may run ahead of the clock, by these many cycles at most; a packet is always sent in its own cycle. */
enum {
    DISPATCH_LEAD = 16,
    DISPATCH_LEAD_DURING_MISS = 4, /* shorter, since what the miss wakes is older and should get its ports first */
    HIT_LEAD = 64,                 /* for deciding that an access hits, or that a store supplies it */
    BOOKING_LEAD = 512,            /* for booking a port */
};

/* A stage that passes `width` items a cycle, in order, through slots that are numbered from the first cycle. The whole
 * state of such a stage is its next free slot, and an item's slot is one maximum, with no branch. */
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

/* A unit's struct starts with its state. This has checkpoints copy that: everything before the first setting. */
#define KEEP_STATE(component, unit, first_setting)                                                                     \
    component_keep(component, unit, offsetof(__typeof__(*(unit)), first_setting))
