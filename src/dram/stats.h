/* What a controller counts. Its channels share one set of counters. */
#pragma once

#include "base/histogram.h"
#include "base/stats.h"

/* The last bucket holds 2^17 clocks and more. */
enum { DRAM_LATENCY_PRECISION = 6, DRAM_LATENCY_BUCKETS = 12 << DRAM_LATENCY_PRECISION };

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
    return histogram_bucket(clocks, DRAM_LATENCY_PRECISION, DRAM_LATENCY_BUCKETS);
}

/* The least latency, in DRAM clocks, that falls in a bucket. */
static inline uint64_t dram_bucket_latency(size_t bucket) {
    return histogram_bucket_start(bucket, DRAM_LATENCY_PRECISION);
}
