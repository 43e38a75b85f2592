/* Pieces that several predictors are built from. */
#pragma once

#include "cpu/frontend/branch/counter.h"

#include <strata/plugin.h>

/* clang-format off */
#define SETTING_PC_SHIFT {"pc_shift", 1, 0, 6, "bits", "Low bits of a branch's address that are ignored"}
#define SETTING_COUNTER_BITS {"counter_bits", 2, 1, 8, "bits", "Width of each counter, which starts at 0"}
#define SETTING_ALL_BRANCHES \
    {"all_branches", 0, 0, 1, STRATA_SWITCH, "Whether it learns from jumps, calls and returns as from conditionals"}
/* clang-format on */

static inline bool is_conditional(const struct strata_branch *branch) {
    return branch->kind == STRATA_CONDITIONAL || branch->kind == STRATA_OTHER_BRANCH;
}

/* The exclusive or of the value's slices of `width` bits, from 1 to 63. */
static inline uint64_t fold_bits(uint64_t value, unsigned width) {
    uint64_t folded = value;
    while (value >>= width)
        folded ^= value;
    return folded & low_mask(width);
}
