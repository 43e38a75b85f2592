/* Saturating counters. */
#pragma once

#include "base/util.h"

/* The value one up or down, unless that is out of range. */
static inline int stepped_within(int value, bool up, int least, int most) {
    int stepped = value + 2 * up - 1;
    return (unsigned)(stepped - least) > (unsigned)(most - least) ? value : stepped;
}

/* A counter from 0 to `most`. */
static inline void counter_step(uint8_t *counter, bool up, int most) {
    *counter = (uint8_t)stepped_within(*counter, up, 0, most);
}

/* A counter from -most - 1 to `most`. */
static inline void signed_step(int8_t *counter, bool up, int most) {
    *counter = (int8_t)stepped_within(*counter, up, -most - 1, most);
}

/* O-GEHL's threshold for training (Seznec, ISCA 2005). It balances training on mistakes against training on weak sums.
 * It never falls below 0, since no sum is weak there. */
struct adaptive_threshold {
    int value, votes;
};

static inline void threshold_adapt(struct adaptive_threshold *threshold, bool wrong, int patience) {
    threshold->votes += wrong ? 1 : -1;
    if (threshold->votes == patience || threshold->votes == -patience) {
        threshold->value += wrong ? 1 : -1;
        threshold->votes = 0;
    }
}
