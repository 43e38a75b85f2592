/* Misses through a stack of simple caches, with no packets. It must count exactly as functional.c does, and takes half
 * the time. */
#include "cache/functional.h"

static struct cache *cache_below(const struct cache *cache) {
    return cache->lower.peer ? cache_of(cache->lower.peer->owner) : NULL;
}

bool cache_stack_is_simple(const struct cache *cache) {
    if (!cache->plain || !cache_is_simple(cache) || cache->component.probes || cache->component.debug_flags)
        return false;
    return !cache->lower.peer ||
           (cache->below && cache->below->line_shift == cache->line_shift && cache_stack_is_simple(cache->below));
}

static void take_write_back(struct cache *cache, uint64_t number);

static ALWAYS_INLINE void fill(struct cache *cache, uint32_t set, uint64_t number, uint32_t flags) {
    struct line *line = tags_oldest(&cache->tags, set), victim = *line;
    tags_replace(&cache->tags, line, number, LINE_WRITABLE | flags);
    if (UNLIKELY(victim.number == NO_LINE))
        return;
    cache->stats.evictions++;
    cache->stats.prefetches_unused += !!(victim.flags & LINE_PREFETCHED);
    if (cache->config.write_policy == WRITE_DISCARD || !(victim.flags & LINE_DIRTY))
        return;
    cache->stats.writebacks++;
    cache->stats.bytes_to_below += cache->config.line;
    if (cache_below(cache))
        take_write_back(cache_below(cache), victim.number);
}

static void take_write_back(struct cache *cache, uint64_t number) {
    uint32_t set = tags_masked_set(&cache->tags, number);
    unsigned way;
    struct line *line = narrow_find(&cache->tags, set, number, &way);
    cache->stats.writebacks_received++;
    if (!line) {
        fill(cache, set, number, LINE_DIRTY);
        return;
    }
    line->flags |= LINE_DIRTY;
    if (cache->refreshes[CAUSE_WRITEBACK])
        narrow_touch(&cache->tags.narrow[set], way);
}

static void read_line(struct cache *cache, uint64_t number, enum packet_cause cause);

static ALWAYS_INLINE void miss(struct cache *cache, uint32_t set, uint64_t number, enum packet_cause cause,
                               uint32_t flags) {
    cache->state.requests[cause]++;
    cache->state.missed[cause]++;
    cache->stats.bytes_from_below += cache->config.line;
    if (cache_below(cache))
        read_line(cache_below(cache), number, cause);
    fill(cache, set, number, flags);
}

static void read_line(struct cache *cache, uint64_t number, enum packet_cause cause) {
    uint32_t set = tags_masked_set(&cache->tags, number);
    unsigned way;
    if (!narrow_find(&cache->tags, set, number, &way)) {
        miss(cache, set, number, cause, 0);
        return;
    }
    cache->state.requests[cause]++;
    if (cache->refreshes[cause])
        narrow_touch(&cache->tags.narrow[set], way);
}

bool cache_simple_access(struct cache *cache, uint64_t number, enum packet_cause cause) {
    uint32_t set = tags_masked_set(&cache->tags, number);
    unsigned way;
    struct line *line = narrow_find(&cache->tags, set, number, &way);
    if (!line)
        miss(cache, set, number, cause, cause == CAUSE_STORE ? LINE_DIRTY : 0);
    else if (LIKELY(line_is_ready(line, cause)))
        plain_hit(cache, line, set, way, cause);
    else
        return false;
    return true;
}
