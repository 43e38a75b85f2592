/* What a controller counts. Its channels share one set of counters. */
#pragma once

#include "base/stats.h"

/* The last bucket holds 2^17 clocks and more. */
enum { LATENCY_PRECISION = 6, LATENCY_BUCKETS = 12 << LATENCY_PRECISION };

struct dram_stats {
#define STAT STAT_FIELD
#define STAT_ARRAY STAT_ARRAY_FIELD
#include "dram/stats.def"
#undef STAT
#undef STAT_ARRAY
};

struct dram_energy {
    uint64_t command_energy_fj, background_energy_fj;
};

/* Reported under "dram.". Energy is there only if the part's currents are known. */
extern const struct stat_table dram_stat_table, dram_energy_table;

static inline size_t dram_latency_bucket(uint64_t clocks) {
    unsigned dropped = log2_floor(clocks | 1 << LATENCY_PRECISION) - LATENCY_PRECISION;
    return min_u64((dropped << LATENCY_PRECISION) + (clocks >> dropped), LATENCY_BUCKETS - 1);
}

/* The least latency, in DRAM clocks, that falls in a bucket. */
static inline uint64_t dram_bucket_latency(size_t bucket) {
    unsigned dropped = (unsigned)max_u64(bucket >> LATENCY_PRECISION, 1) - 1;
    return (bucket - (dropped << LATENCY_PRECISION)) << dropped;
}
