/* Global histories too long for a word. A history keeps a running hash of all branches so far, and the values that it
 * had after each of the latest ones. The hash of the last N branches is then a difference between two of these values,
 * so a branch costs the same however many lengths of history are in use. */
#pragma once

#include "base/util.h"

#include <math.h>

enum { LONG_HISTORY_MAX = 4095 };

struct long_history {
    uint64_t newest, ring_mask;
    uint64_t hashes[2 * (LONG_HISTORY_MAX + 1)]; /* a ring and a copy of it, so that readers need not wrap */
};

static inline void long_history_init(struct long_history *history, unsigned longest) {
    history->ring_mask = round_up_to_power_of_two(longest + 1) - 1;
}

/* Item N is the running hash as it was N branches ago. */
static inline const uint64_t *long_history_hashes(const struct long_history *history) {
    const uint64_t *hashes = &history->hashes[history->newest];
    /* Otherwise GCC adds the pointer up again for each table, which is a tenth of a look-up. */
    __asm__("" : "+r"(hashes));
    return hashes;
}

static inline uint64_t long_history_latest(const struct long_history *history) {
    return history->hashes[history->newest];
}

static inline void long_history_push(struct long_history *history, uint64_t hash) {
    uint64_t mask = history->ring_mask, newest = history->newest = (history->newest - 1) & mask;
    history->hashes[newest] = history->hashes[newest + mask + 1] = hash;
}

/* The `step`th of `steps` lengths that grow geometrically from `shortest` to `longest`. */
static inline unsigned geometric_length(uint64_t shortest, uint64_t longest, unsigned step, unsigned steps) {
    double growth = steps > 1 ? pow((double)longest / (double)shortest, (double)step / (steps - 1)) : 1;
    return (unsigned)lround((double)shortest * growth);
}
