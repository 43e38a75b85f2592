/* When a look-up starts, if the cache limits how many can in a cycle. Packets start in order of arrival, so a count for
 * the latest cycle is enough for them. A first-level cache also promises hits ahead of the clock, and books those. */
#pragma once

#include "cache/links.h"

/* A booking holds a cycle above its count of look-ups. A cycle is told by its edge shifted right, which differs from
 * edge to edge and needs no division. Books a look-up if `takes` is set; returns whether the cycle had room. */
static inline bool booking_has_room(struct cache *cache, tick_t edge, bool takes) {
    uint64_t cycle = edge >> log2_floor(cache->component.period);
    uint64_t *booking = &cache->front->bookings[cycle % BOOKED_CYCLES];
    uint64_t value = max_u64(*booking, cycle << BOOKING_COUNT_BITS);
    if ((value & low_mask(BOOKING_COUNT_BITS)) >= cache->config.ports)
        return false;
    if (takes)
        *booking = value + 1;
    return true;
}

/* For the probe. Returns false, and changes nothing, if the cycle is full. */
static ALWAYS_INLINE bool lookup_book(struct cache *cache, tick_t edge) {
    return LIKELY(!cache->config.ports) || booking_has_room(cache, edge, true);
}

/* The edge at which a packet's look-up can start, or TICK_NEVER if too many wait. */
static ALWAYS_INLINE tick_t lookup_find_start(struct cache *cache, tick_t edge) {
    if (!cache->config.ports)
        return edge;
    tick_t start = max_u64(edge, cache->state.next_lookup), period = cache->component.period;
    while (UNLIKELY(cache->front) && !booking_has_room(cache, start, false))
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
    if (UNLIKELY(cache->front))
        booking_has_room(cache, start, true);
    uint32_t started = (start == state->next_lookup ? state->lookups_started : 0) + 1;
    bool fills_cycle = started == cache->config.ports;
    state->next_lookup = start + (fills_cycle ? cache->component.period : 0);
    state->lookups_started = fills_cycle ? 0 : started;
}
