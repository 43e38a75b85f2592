/* Which statistics an access adds to. */
#pragma once

#include "cache/internal.h"

#include <inttypes.h>

static ALWAYS_INLINE uint64_t *counter_at(struct cache_stats *stats, size_t offset) {
    return (uint64_t *)(void *)((char *)stats + offset);
}

static ALWAYS_INLINE void count_by_cause(struct cache_stats *stats, enum packet_cause cause,
                                         enum access_outcome outcome, uint64_t count) {
#define COUNTED_IN(accesses, misses)                                                                                   \
    { offsetof(struct cache_stats, accesses), offsetof(struct cache_stats, misses) }
    static const struct {
        uint16_t accesses, misses;
    } counters[CAUSE_COUNT] = {
        [CAUSE_FETCH] = COUNTED_IN(fetches, fetch_misses),
        [CAUSE_LOAD] = COUNTED_IN(reads, read_misses),
        [CAUSE_STORE] = COUNTED_IN(writes, write_misses),
        [CAUSE_WALK] = COUNTED_IN(walk_accesses, walk_misses),
        [CAUSE_PREFETCH] = COUNTED_IN(prefetch_reads, prefetch_read_misses),
        [CAUSE_WRONG_FETCH] = COUNTED_IN(wrong_path_accesses, wrong_path_misses),
        [CAUSE_WRONG_LOAD] = COUNTED_IN(wrong_path_accesses, wrong_path_misses),
        [CAUSE_KERNEL] = COUNTED_IN(kernel_writes, kernel_misses),
    };
#undef COUNTED_IN
    DEBUG_ASSERT(cause != CAUSE_WRITEBACK || !count);
    *counter_at(stats, counters[cause].accesses) += count;
    if (outcome == OUTCOME_MISS)
        *counter_at(stats, counters[cause].misses) += count;
}

static ALWAYS_INLINE void count_accesses(const struct cache *cache, struct cache_stats *stats, enum packet_cause cause,
                                         enum access_outcome outcome, uint64_t count) {
    count_by_cause(stats, cause, outcome, count);
    if (outcome == OUTCOME_MISS && cause != CAUSE_KERNEL)
        stats->total_misses += count;
    if (!is_demand(cache, cause))
        return;
    if (UNLIKELY(cause != apparent_cause(cause)))
        count_by_cause(stats, apparent_cause(cause), outcome, count);
    stats->accesses += count;
    *(outcome == OUTCOME_HIT ? &stats->hits : outcome == OUTCOME_MERGE ? &stats->merges : &stats->misses) += count;
}

static ALWAYS_INLINE void count_hit_time(const struct cache *cache, struct cache_stats *stats, enum packet_cause cause,
                                         uint64_t hits) {
    if (is_demand(cache, cause))
        stats->access_cycles += hits * cache->config.latency;
}

/* Adds to a demand access's time, beyond the `latency` that a hit is counted with. */
static ALWAYS_INLINE void count_wait(struct cache *cache, const struct packet *packet, tick_t ticks) {
    if (ticks && is_demand(cache, packet->cause))
        stats_for(cache, packet)->access_cycles += component_cycles_in(&cache->component, ticks);
}

static ALWAYS_INLINE void log_access(const struct cache *cache, const struct packet *packet, const char *outcome) {
    DEBUG_LOG(&cache->component, DEBUG_CACHE, "%s 0x%" PRIx64 " from pc 0x%" PRIx64 ": %s", packet_kind_name(packet),
              packet->address, packet->pc, outcome);
}
