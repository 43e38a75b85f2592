/* A cache's counters. Each table is reported only by the caches that it applies to. */
#pragma once

#include "base/stats.h"

enum { LATENCY_BUCKETS = 128, LATENCY_STEP_BITS = 3 };

#define STAT STAT_FIELD
#define STAT_ARRAY STAT_ARRAY_FIELD
struct cache_stats {
#include "cache/stats.def"
};
struct class_stats {
#include "cache/classify/class_stats.def"
};
struct optimal_stats {
#include "cache/classify/optimal_stats.def"
};
struct sharing_stats {
#include "cache/coherence/sharing_stats.def"
};
struct directory_stats {
#include "cache/coherence/directory_stats.def"
};
#undef STAT
#undef STAT_ARRAY

extern const struct stat_table cache_stat_table, class_stat_table, optimal_stat_table, sharing_stat_table,
    directory_stat_table;

static inline unsigned latency_bucket(uint64_t cycles) {
    unsigned shift = log2_floor(cycles >> LATENCY_STEP_BITS | 1);
    return (unsigned)min_u64((shift << LATENCY_STEP_BITS) + (cycles >> shift), LATENCY_BUCKETS - 1);
}

/* The least latency that falls in a bucket. */
static inline uint64_t latency_bucket_start(unsigned bucket) {
    unsigned doubling = bucket >> LATENCY_STEP_BITS, shift = doubling ? doubling - 1 : 0;
    return (uint64_t)(bucket - (shift << LATENCY_STEP_BITS)) << shift;
}
