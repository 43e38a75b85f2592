/* A first-level cache's accesses with no timing, for a driver that makes very many of them. */
#pragma once

#include "cache/internal.h"

/* Serves a hit that needs no more than its count and the LRU order. Otherwise it changes nothing. */
static ALWAYS_INLINE bool cache_quick_hit(struct cache *cache, uint64_t number, enum packet_cause cause) {
    if (UNLIKELY(!cache->plain))
        return false;
    uint32_t set = tags_masked_set(&cache->tags, number);
    unsigned way;
    struct line *line = narrow_find(&cache->tags, set, number, &way);
    if (UNLIKELY(!line || !line_is_ready(line, cause)))
        return false;
    plain_hit(cache, line, set, way, cause);
    return true;
}

/* The same for a read of a plain cache, which the caller counts. */
static ALWAYS_INLINE bool cache_quick_touch(struct cache *cache, uint64_t number) {
    if (!cache_quick_hit(cache, number, CAUSE_FETCH))
        return false;
    cache->state.requests[CAUSE_FETCH]--;
    return true;
}

/* Whether this cache and all below it are unwatched, plain, write-allocate caches with one line size and no inclusion.
 */
bool cache_stack_is_simple(const struct cache *cache);
/* Does a demand access, hit or miss, at the top of such a stack. On a newly prefetched line it does nothing and fails.
 */
bool cache_simple_access(struct cache *cache, uint64_t number, enum packet_cause cause);

/* What the functional path of an upper port does. The packet becomes its answer. */
void cache_access_now(struct cache *cache, struct packet *packet);
/* The same, with no training of this cache's prefetcher. */
void cache_access_untrained(struct cache *cache, struct packet *packet);
/* Reads the line from below although it is present, as the other part of an access that spans lines and missed. */
void cache_refetch(struct cache *cache, const struct packet *packet);

enum cache_upkeep { UPKEEP_CLEAN, UPKEEP_INVALIDATE };
/* Writes back, or drops unwritten, the lines of these bytes; of the whole cache if `size` is 0. */
void cache_maintain(struct cache *cache, enum cache_upkeep upkeep, uint64_t address, uint64_t size);
