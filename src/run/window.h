/* A stretch of an input that is measured, and stands for a share of the whole. */
#pragma once

#include "base/util.h"

/* Things that cost time, and that can be counted with no timing, in the windows and in the whole alike. */
enum sign {
    /* Cycles, by the settings. */
    SIGN_PAGE_FAULTS,
    SIGN_SYSCALLS,
    /* Misses in the tables of census.h. */
    SIGN_NEAR_CODE,
    SIGN_FAR_CODE,
    SIGN_NEAR_DATA,
    SIGN_FAR_DATA,
    SIGN_COUNT,
};

struct signs {
    uint64_t of[SIGN_COUNT];
};

static inline struct signs signs_since(struct signs now, struct signs before) {
    for (unsigned sign = 0; sign < SIGN_COUNT; sign++)
        now.of[sign] -= before.of[sign];
    return now;
}

struct window {
    uint64_t start, length; /* in units after the skip */
    double weight;
    struct signs signs; /* those of a census, if there is one */
};
