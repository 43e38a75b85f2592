/* A set of up to 16 ways in order of use. It keeps a one-byte hash and a rank for each way, so that one vector
 * operation searches or reorders it. Its owner keeps the full keys. */
#pragma once

#include "base/util.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { NARROW_WAYS = 16 };

typedef int8_t way_bytes __attribute__((vector_size(NARROW_WAYS)));

struct narrow_set {
    way_bytes hashes;
    way_bytes ranks; /* 0 is the newest; lanes past the last way rank after every way */
};

static inline struct narrow_set narrow_empty(unsigned ways) {
    struct narrow_set empty = {0};
    for (unsigned way = 0; way < NARROW_WAYS; way++)
        empty.ranks[way] = (int8_t)(way < ways ? ways - 1 - way : NARROW_WAYS);
    return empty;
}

/* A bit for each lane that equals `value`. */
static ALWAYS_INLINE unsigned lanes_equal(way_bytes lanes, int8_t value) {
    way_bytes equal = lanes == value;
#ifdef __SSE2__
    return (unsigned)_mm_movemask_epi8((__m128i)equal);
#else
    typedef uint64_t halves __attribute__((vector_size(NARROW_WAYS)));
    const uint64_t bits = UINT64_C(0x8040201008040201), sum = UINT64_C(0x0101010101010101);
    halves words = (halves)equal;
    return (unsigned)((words[0] & bits) * sum >> 56 | ((words[1] & bits) * sum >> 56) << 8);
#endif
}

static inline uint64_t spread_bits(uint64_t key) {
    return key * UINT64_C(0x9e3779b97f4a7c15);
}

static inline int8_t narrow_hash(uint64_t key) {
    return (int8_t)(spread_bits(key) >> 56);
}

static ALWAYS_INLINE void narrow_touch(struct narrow_set *set, unsigned way) {
    way_bytes ranks = set->ranks;
    int8_t rank = set->ranks[way];
    set->ranks = (ranks - (ranks < rank)) & (ranks != rank);
}

static inline unsigned narrow_oldest(const struct narrow_set *set, unsigned ways) {
    return (unsigned)__builtin_ctz(lanes_equal(set->ranks, (int8_t)(ways - 1)));
}
