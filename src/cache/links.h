/* Putting packets in a cache's queues. A queue's event is scheduled for its first packet unless it is stalled. */
#pragma once

#include "cache/internal.h"

static inline void schedule_by(struct event *event, tick_t when) {
    if (!event_is_scheduled(event))
        event_schedule(event, when);
    else if (UNLIKELY(when < event->when))
        event_reschedule(event, when);
}

/* Returns the queued copy, which the caller may still change. */
static ALWAYS_INLINE struct packet *cache_enqueue(struct cache *cache, enum cache_queue queue,
                                                  const struct packet *packet, uint32_t port, tick_t when) {
    /* A directory must not see a request before the eviction that came ahead of it. */
    if (queue == QUEUE_REQUESTS && UNLIKELY(cache->under_directory))
        when = cache->state.last_departure = max_u64(when, cache->state.last_departure);
    if (LIKELY(!(cache->state.stalled & 1U << queue)))
        schedule_by(&cache->events[queue], when);
    struct packet *place = &packet_queue_push(&cache->queues[queue], when, port)->packet;
    *place = *packet;
    return place;
}

static inline bool is_backed_up(const struct cache *cache, enum cache_queue queue) {
    return UNLIKELY(cache->state.stalled & 1U << queue) && cache->queues[queue].count >= cache->config.queue;
}

/* Room appears at `when`: wakes whatever waits for it. */
static inline void cache_room_at(struct cache *cache, tick_t when) {
    if (UNLIKELY(cache->state.wants_wake))
        schedule_by(&cache->events[EVENT_WAKE], when);
}

static inline void address_below(const struct cache *cache, struct packet *packet) {
    const struct cache_route *route = &cache->route;
    packet->destination = route->first;
    if (UNLIKELY(route->count > 1))
        packet->destination += (uint16_t)line_home(packet->address / route->bytes, route->count);
}

/* Starts the host's own cache misses for the look-up that the packet will cause below. */
static ALWAYS_INLINE void expect_below(const struct cache *cache, const struct packet *packet) {
    if (cache->below)
        tags_expect(&cache->below->tags, line_number(cache->below, packet));
}
