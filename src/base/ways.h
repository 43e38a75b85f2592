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

static ALWAYS_INLINE way_bytes ranks_touched(way_bytes ranks, int8_t rank) {
    return (ranks - (ranks < rank)) & (ranks != rank);
}

static ALWAYS_INLINE void narrow_touch(struct narrow_set *set, unsigned way) {
    set->ranks = ranks_touched(set->ranks, set->ranks[way]);
}

/* Makes the oldest way the newest, and returns it. Every lane of `last_rank` holds the ways less one. */
static ALWAYS_INLINE unsigned narrow_renew_oldest(struct narrow_set *set, way_bytes last_rank) {
    way_bytes ranks = set->ranks;
    set->ranks = (ranks - (ranks < last_rank)) & (ranks != last_rank);
    return (unsigned)__builtin_ctz(lanes_equal(ranks - last_rank, 0));
}

static inline unsigned narrow_oldest(const struct narrow_set *set, unsigned ways) {
    return (unsigned)__builtin_ctz(lanes_equal(set->ranks, (int8_t)(ways - 1)));
}
