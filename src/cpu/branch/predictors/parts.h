/* Pieces that several predictors are built from. */
#pragma once

#include "base/util.h"

#include <strata/plugin.h>

/* clang-format off */
#define SETTING_PC_SHIFT {"pc_shift", 1, 0, 6, "bits", "Low bits of a branch's address that are ignored"}
#define SETTING_COUNTER_BITS {"counter_bits", 2, 1, 8, "bits", "Width of each counter, which starts at 0"}
#define SETTING_ALL_BRANCHES \
    {"all_branches", 0, 0, 1, "", "1 to learn from jumps, calls and returns too, as if they were conditional"}
/* clang-format on */

static inline bool is_conditional(const struct strata_branch *branch) {
    return branch->kind == STRATA_CONDITIONAL || branch->kind == STRATA_OTHER_BRANCH;
}

/* A counter from 0 to 2^bits - 1. */
static inline void counter_step(uint8_t *counter, bool up, unsigned bits) {
    unsigned value = *counter;
    *counter = value + (up & (value != (1U << bits) - 1)) - (!up & (value != 0));
}

static inline bool counter_is_high(uint8_t counter, unsigned bits) {
    return counter >> (bits - 1);
}

/* A counter from -2^(bits-1) to 2^(bits-1) - 1. */
static inline void signed_step(int8_t *counter, bool up, unsigned bits) {
    int value = (int)*counter, limit = 1 << (bits - 1);
    *counter = (int8_t)(value + (up & (value != limit - 1)) - (!up & (value != -limit)));
}

/* The exclusive or of the value's slices of `width` bits, from 1 to 63. */
static inline uint64_t fold_bits(uint64_t value, unsigned width) {
    uint64_t folded = value;
    while (value >>= width)
        folded ^= value;
    return folded & low_mask(width);
}
