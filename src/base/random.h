/* Seeded random numbers (SplitMix64). A stream is one word, so each user owns one and checkpoints copy it. */
#pragma once

#include <stdint.h>

/* A bijection that spreads every input bit over the result. */
static inline uint64_t mix64(uint64_t value) {
    value = (value ^ (value >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ (value >> 27)) * UINT64_C(0x94d049bb133111eb);
    return value ^ (value >> 31);
}

static inline uint64_t random_next(uint64_t *stream) {
    return mix64(*stream += UINT64_C(0x9e3779b97f4a7c15));
}

/* Uniform in [0, bound). */
static inline uint64_t random_below(uint64_t *stream, uint64_t bound) {
    return (uint64_t)(((unsigned __int128)random_next(stream) * bound) >> 64);
}

/* Uniform in [0, 1). */
static inline double random_fraction(uint64_t *stream) {
    return (double)(random_next(stream) >> 11) * 0x1p-53;
}
