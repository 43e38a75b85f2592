/* Issue slots, functional units and the issue queue, booked ahead in a ring with a word for each cycle. The word has a
 * lane for each resource, so one addition tests them all, and its top counts the instructions that leave the issue
 * queue then. A booking is never revoked. */
#pragma once

#include "base/util.h"

/* A cycle that no run reaches, small enough to multiply by a width. */
#define NEVER (UINT64_C(1) << 50)

enum lane { LANE_ISSUE, LANE_ALU, LANE_MULTIPLY, LANE_FP_ADD, LANE_FP_MULTIPLY, LANE_LOAD, LANE_STORE, LANE_COUNT };

enum {
    LANE_BITS = 7, /* six count, and the seventh shows that the limit is passed */
    LEAVING_SHIFT = LANE_BITS * LANE_COUNT,
    /* The ring holds up to SWEEP_LAG past cycles, BOOKING_REACH to come, and a divide's span beyond those. */
    UNIT_RING = 1024,
    SWEEP_LAG = 256,
    BOOKING_REACH = 512,
};

#define LANE(lane) (UINT64_C(1) << (LANE_BITS * (lane)))
#define LEAVES_QUEUE (UINT64_C(1) << LEAVING_SHIFT)
#define LANE_GUARDS (((LEAVES_QUEUE - 1) / (LANE(1) - 1)) << (LANE_BITS - 1))

struct units {
    uint64_t headroom; /* in each lane, 63 less its limit: the word of a cycle with no bookings */
    uint64_t swept;    /* cycles before this are cleared, and those who left in them count as vacancies */
    uint64_t latest;   /* nothing is booked after this */
    int64_t vacancies; /* in the issue queue */
    uint64_t ring[UNIT_RING];
};

static inline bool units_fit(const struct units *units, uint64_t cycle, uint64_t needs) {
    return !((units->ring[cycle % UNIT_RING] + needs) & LANE_GUARDS);
}

static inline void units_note(struct units *units, uint64_t booked) {
    units->latest = max_u64(units->latest, booked);
}

static inline void units_book(struct units *units, uint64_t cycle, uint64_t needs) {
    units->ring[cycle % UNIT_RING] += needs;
    units_note(units, cycle);
}

/* Leaves `latest` to the caller. */
static inline bool units_try_book(struct units *units, uint64_t cycle, uint64_t needs) {
    bool fits = units_fit(units, cycle, needs);
    if (LIKELY(fits))
        units->ring[cycle % UNIT_RING] += needs;
    return fits;
}

/* The first cycle from `ready` that has room, or one that is out of reach. */
static inline uint64_t units_find(const struct units *units, uint64_t ready, uint64_t needs, uint64_t now) {
    if (LIKELY(units_fit(units, ready, needs)))
        return ready;
    do
        ready++;
    while (!units_fit(units, ready, needs) && ready < now + BOOKING_REACH);
    return ready;
}

/* Clears words that lie side by side, and returns how many instructions left in them. */
static inline uint64_t units_clear(uint64_t *words, uint64_t count, uint64_t headroom) {
    typedef uint64_t pair __attribute__((vector_size(16), aligned(8), may_alias));
    pair left = {0}, empty = {headroom, headroom};
    if (count % 2) {
        left[0] = *words >> LEAVING_SHIFT;
        *words++ = headroom;
    }
#pragma GCC unroll 4
    for (pair *two = (pair *)words, *end = two + count / 2; two < end; two++) {
        left += *two >> LEAVING_SHIFT;
        *two = empty;
    }
    return left[0] + left[1];
}

static inline void units_sweep(struct units *units, uint64_t before, uint64_t latest) {
    for (uint64_t cycle = units->swept, end = min_u64(before, latest + 1); cycle < end;) {
        uint64_t count = min_u64(end - cycle, UNIT_RING - cycle % UNIT_RING);
        units->vacancies += (int64_t)units_clear(&units->ring[cycle % UNIT_RING], count, units->headroom);
        cycle += count;
    }
    units->swept = max_u64(units->swept, before);
}

/* For an issue queue that is full as of `swept`: the first cycle in which an instruction is known to leave it. */
static inline uint64_t units_next_vacancy(const struct units *units, uint64_t latest) {
    for (uint64_t cycle = units->swept; cycle <= latest; cycle++)
        if (units->ring[cycle % UNIT_RING] >> LEAVING_SHIFT)
            return cycle;
    return NEVER;
}
