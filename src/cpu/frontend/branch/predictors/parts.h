/* Pieces that several predictors are built from. */
#pragma once

#include "base/util.h"

#include <math.h>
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

/* A counter from 0 to 2^bits - 1. */
static inline void counter_step(uint8_t *counter, bool up, unsigned bits) {
    unsigned value = *counter, stepped = value + 2 * up - 1;
    *counter = (uint8_t)(stepped >> bits ? value : stepped);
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

/* The `step`th of `steps` lengths that grow geometrically from `shortest` to `longest`. */
static inline unsigned geometric_length(uint64_t shortest, uint64_t longest, unsigned step, unsigned steps) {
    double growth = steps > 1 ? pow((double)longest / (double)shortest, (double)step / (steps - 1)) : 1;
    return (unsigned)lround((double)shortest * growth);
}

enum { LONG_HISTORY_MAX = 4095 };

/* A global history too long for a word. */
struct long_history {
    uint32_t newest;
    uint8_t outcomes[LONG_HISTORY_MAX + 1];
};

static inline void long_history_push(struct long_history *history, bool outcome) {
    history->newest = (history->newest - 1) & LONG_HISTORY_MAX;
    history->outcomes[history->newest] = outcome;
}

/* The newest has age 0. */
static inline bool long_history_at(const struct long_history *history, unsigned age) {
    return history->outcomes[(history->newest + age) & LONG_HISTORY_MAX];
}

/* Keeps fold_bits of the latest N outcomes up to date. `leaving` is 1 << N % width if the outcome that has just grown
 * too old was taken, and otherwise 0. */
static inline uint32_t fold_step(uint32_t folded, unsigned width, bool entering, uint32_t leaving) {
    folded = (folded << 1 | entering) ^ leaving;
    return (folded ^ folded >> width) & ((1U << width) - 1);
}
