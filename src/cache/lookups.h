/* When a request's look-up starts, if the cache limits how many can in a cycle. Requests start in order of arrival.
 * Only a first-level cache also books hits ahead of the clock, and so needs to know about more than the last cycle. */
#pragma once

#include "cache/internal.h"

/* The edge at which a look-up can start, or TICK_NEVER if too many wait. */
static ALWAYS_INLINE tick_t lookup_find_start(struct cache *cache, tick_t edge) {
    if (!cache->config.ports)
        return edge;
    tick_t start = max_u64(edge, cache->state.next_lookup), period = cache->component.period;
    while (UNLIKELY(cache->leases) && !bookings_have_room(&cache->leases->bookings, start))
        start += period;
    if (LIKELY((start - edge) * cache->config.ports < (cache->config.queue + cache->config.ports) * period))
        return start;
    cache->state.wants_wake = true;
    cache_room_at(cache, edge + period);
    return TICK_NEVER;
}

static ALWAYS_INLINE void lookup_start(struct cache *cache, tick_t start) {
    struct cache_state *state = &cache->state;
    if (!cache->config.ports)
        return;
    if (UNLIKELY(cache->leases))
        bookings_take(&cache->leases->bookings, start);
    uint32_t started = (start == state->next_lookup ? state->lookups_started : 0) + 1;
    bool fills_cycle = started == cache->config.ports;
    state->next_lookup = start + (fills_cycle ? cache->component.period : 0);
    state->lookups_started = fills_cycle ? 0 : started;
}
