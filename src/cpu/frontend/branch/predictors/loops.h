/* L-TAGE's loop predictor (Seznec, JILP 2007). It knows the last trip of a loop whose trip count is steady. */
#pragma once

#include "cpu/frontend/branch/counter.h"

enum {
    LOOP_SETS = 16,
    LOOP_WAYS = 4,
    LOOP_CONFIDENT = 3, /* repeats of a trip count */
    LOOP_MAX_TRIPS = (1 << 14) - 1,
    LOOP_FIRST_AGE = 31,
    LOOP_MOST_TRUST = 63,
};

struct loop_entry {
    _Alignas(16) uint32_t tag;
    uint16_t trips, count; /* `trips` is 0 until the loop has been seen whole */
    uint8_t confidence, age;
    bool direction; /* while it keeps looping */
};

struct loop_predictor {
    int found;    /* the entry of the latest prediction, or -1 */
    int8_t trust; /* it is heeded from 0 up */
    struct loop_entry entries[LOOP_SETS * LOOP_WAYS];
};

static inline void loops_init(struct loop_predictor *loops) {
    loops->found = -1;
    loops->trust = -1;
}

static inline uint32_t loop_tag(uint64_t address) {
    return address | (LOOP_SETS - 1); /* never an empty entry's */
}

static inline bool loop_says(const struct loop_entry *loop) {
    return loop->count + 1 == loop->trips ? !loop->direction : loop->direction;
}

static ALWAYS_INLINE bool loops_predict(struct loop_predictor *loops, uint64_t address, bool others_say) {
    const struct loop_entry *set = &loops->entries[address % LOOP_SETS * LOOP_WAYS];
#pragma GCC unroll 4
    for (int way = 0; way < LOOP_WAYS; way++) {
        if (UNLIKELY(set[way].tag == loop_tag(address))) {
            loops->found = (int)(address % LOOP_SETS * LOOP_WAYS) + way;
            return set[way].confidence == LOOP_CONFIDENT && loops->trust >= 0 ? loop_says(&set[way]) : others_say;
        }
    }
    loops->found = -1;
    return others_say;
}

/* A mispredicted branch is taken to be leaving a loop. */
static inline void loops_note_mistake(struct loop_predictor *loops, uint64_t address, bool taken) {
    if (loops->found >= 0)
        return;
    struct loop_entry *set = &loops->entries[address % LOOP_SETS * LOOP_WAYS];
    for (int way = 0; way < LOOP_WAYS; way++) {
        if (!set[way].age) {
            set[way] = (struct loop_entry){.tag = loop_tag(address), .age = LOOP_FIRST_AGE, .direction = !taken};
            return;
        }
    }
    for (int way = 0; way < LOOP_WAYS; way++)
        set[way].age--;
}

/* Follows the loop, if any, that the latest prediction found. */
static ALWAYS_INLINE void loops_follow(struct loop_predictor *loops, bool others_say, bool taken) {
    if (LIKELY(loops->found < 0))
        return;
    struct loop_entry *loop = &loops->entries[loops->found];
    if (loop->confidence == LOOP_CONFIDENT && loop_says(loop) != others_say) {
        signed_step(&loops->trust, loop_says(loop) == taken, LOOP_MOST_TRUST);
        counter_step(&loop->age, loop_says(loop) == taken, UINT8_MAX);
    }
    loop->count++;
    bool leaves = taken != loop->direction;
    bool irregular = leaves ? loop->count < 3 || (loop->trips && loop->count != loop->trips)
                            : loop->count == (loop->trips ? loop->trips : LOOP_MAX_TRIPS);
    if (irregular) {
        *loop = (struct loop_entry){0};
    } else if (leaves) {
        loop->confidence += loop->trips && loop->confidence < LOOP_CONFIDENT;
        loop->trips = loop->count;
        loop->count = 0;
    }
}
