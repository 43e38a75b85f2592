/* Log-linear buckets: one for each value below 2 << precision, then 1 << precision to each doubling. */
#pragma once

#include "base/util.h"

/* Values past the last of `buckets` fall in it. */
static inline size_t histogram_bucket(uint64_t value, unsigned precision, size_t buckets) {
    unsigned dropped = log2_floor(value >> precision | 1);
    return min_u64(((uint64_t)dropped << precision) + (value >> dropped), buckets - 1);
}

/* The least value that falls in a bucket. */
static inline uint64_t histogram_bucket_start(size_t bucket, unsigned precision) {
    unsigned dropped = (unsigned)max_u64(bucket >> precision, 1) - 1;
    return (bucket - ((uint64_t)dropped << precision)) << dropped;
}
