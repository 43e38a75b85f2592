/* A cache's outgoing queues and its events. A queue's event is scheduled for its first packet unless it is stalled. */
#include "cache/internal.h"

static void schedule_by(struct event *event, tick_t when) {
    if (LIKELY(!event_is_scheduled(event)))
        event_schedule(event, when);
    else if (when < event->when)
        event_reschedule(event, when);
}

static ALWAYS_INLINE struct packet *reserve_place(struct cache *cache, enum cache_queue queue, uint32_t port,
                                                  tick_t when) {
    if (LIKELY(!(cache->state.stalled & 1U << queue)))
        schedule_by(&cache->events[queue], when);
    return &packet_queue_push(&cache->queues[queue], when, port)->packet;
}

struct packet *cache_enqueue(struct cache *cache, enum cache_queue queue, const struct packet *packet, uint32_t port,
                             tick_t when) {
    struct packet *place = reserve_place(cache, queue, port, when);
    *place = *packet;
    return place;
}

struct packet *cache_reserve_down(struct cache *cache, tick_t when) {
    /* A directory must not see a request before the eviction that came ahead of it. */
    if (UNLIKELY(cache->under_directory))
        when = cache->state.last_departure = max_u64(when, cache->state.last_departure);
    return reserve_place(cache, QUEUE_REQUESTS, 0, when);
}

static bool takes_write_buffer(const struct packet *packet) {
    return packet->kind == PACKET_WRITEBACK || packet->kind == PACKET_EVICT || (packet->flags & PACKET_UNANSWERED);
}

void cache_send_down(struct cache *cache, struct packet *packet, tick_t when) {
    packet->flags |= cache->request_flags;
    address_below(cache, packet);
    if (UNLIKELY(cache->untimed)) {
        note_sent_down(cache, packet);
        if (cache->lower.peer)
            cache->lower.peer->ops->functional(cache->lower.peer, packet);
        return;
    }
    if (takes_write_buffer(packet)) {
        when = max_u64(when, cache_edge(cache) + cache->component.period);
        cache->state.writes_waiting++;
        cache_update_blocked(cache);
    }
    *cache_reserve_down(cache, when) = *packet;
    expect_below(cache, packet);
}

void cache_room_at(struct cache *cache, tick_t when) {
    if (UNLIKELY(cache->state.wants_wake))
        schedule_by(&cache->events[EVENT_WAKE], when);
}

static void room_appears(struct cache *cache) {
    if (UNLIKELY(cache->state.wants_wake))
        cache_room_at(cache,
                      (component_now(&cache->component) / cache->component.period + 1) * cache->component.period);
}

static void release_write_buffer(struct cache *cache) {
    cache->state.writes_waiting--;
    cache_update_blocked(cache);
    room_appears(cache);
}

void cache_eviction_acknowledged(struct cache *cache, uint64_t number) {
    map_remove(&cache->departing, number);
    release_write_buffer(cache);
    if ((cache->state.stalled & 1U << QUEUE_REQUESTS) && !port_is_blocked(&cache->lower, CHANNEL_REQUEST)) {
        cache->state.stalled &= ~(1U << QUEUE_REQUESTS);
        schedule_by(&cache->events[QUEUE_REQUESTS], component_now(&cache->component) + 1);
    }
}

static tick_t link_time(const struct cache *cache, const struct packet *packet) {
    uint64_t width = cache->config.link_width;
    if (packet->data_bytes == cache->config.line)
        return cache->line_transfer;
    uint64_t beats = width && packet->data_bytes ? divide_up(packet->data_bytes, width) : 0;
    return (beats + cache->config.link_overhead) * cache->component.period;
}

/* The network keeps no order, so nothing about a line leaves until its last eviction has been acknowledged. */
static ALWAYS_INLINE bool send_request(struct cache *cache, const struct queued_packet *item) {
    const struct packet *packet = &item->packet;
    if (UNLIKELY(item->cancelled)) {
        release_write_buffer(cache);
        return true;
    }
    if (UNLIKELY(cache->under_directory) && map_find(&cache->departing, line_number(cache, packet)))
        return false;
    if (!port_send(&cache->lower, packet))
        return false;
    note_sent_down(cache, packet);
    cache->state.link_down_free = component_now(&cache->component) + link_time(cache, packet);
    if (UNLIKELY(cache->under_directory) && is_victim(packet))
        *map_at(&cache->departing, line_number(cache, packet)) = packet->kind == PACKET_WRITEBACK;
    else if (takes_write_buffer(packet))
        release_write_buffer(cache);
    return true;
}

static ALWAYS_INLINE bool deliver(struct cache *cache, enum cache_queue queue, const struct queued_packet *item) {
    switch (queue) {
    case QUEUE_REQUESTS: return send_request(cache, item);
    case QUEUE_ARRIVALS: cache_take_line(cache, &item->packet); return true;
    case QUEUE_ACKS: return port_send(&cache->lower, &item->packet);
    default: return port_send(&cache->uppers[item->port], &item->packet);
    }
}

/* A packet leaves its queue before it is delivered, so that the receiver's snoops do not find it in both places. */
static ALWAYS_INLINE void drain_as(struct cache *cache, enum cache_queue kind) {
    struct packet_queue *queue = &cache->queues[kind];
    tick_t now = component_now(&cache->component);
    while (queue->count && !(cache->state.stalled & 1U << kind)) {
        const struct queued_packet *first = packet_queue_at(queue, 0);
        tick_t due = kind == QUEUE_REQUESTS ? max_u64(first->when, cache->state.link_down_free) : first->when;
        if (due > now) {
            schedule_by(&cache->events[kind], due);
            return;
        }
        struct queued_packet item = *first;
        packet_queue_pop(queue);
        if (UNLIKELY(!deliver(cache, kind, &item))) {
            packet_queue_unpop(queue);
            cache->state.stalled |= 1U << kind;
        }
    }
}

static NEVER_INLINE void drain_answers(struct cache *cache) {
    drain_as(cache, QUEUE_ANSWERS);
}

static NEVER_INLINE void drain_requests(struct cache *cache) {
    drain_as(cache, QUEUE_REQUESTS);
}

static NEVER_INLINE void drain_other(struct cache *cache, enum cache_queue kind) {
    drain_as(cache, kind);
}

static void drain(struct cache *cache, enum cache_queue kind) {
    if (kind == QUEUE_ANSWERS)
        drain_answers(cache);
    else if (LIKELY(kind == QUEUE_REQUESTS))
        drain_requests(cache);
    else
        drain_other(cache, kind);
}

/* It sends at once, so that the sender who is offered room first gets it. */
void cache_retry(struct port *port, enum channel channel) {
    struct cache *cache = cache_of(port->owner);
    enum cache_queue queue = port == &cache->lower ? (channel == CHANNEL_REQUEST ? QUEUE_REQUESTS : QUEUE_ACKS)
                                                   : (channel == CHANNEL_SNOOP ? QUEUE_SNOOPS : QUEUE_ANSWERS);
    cache->state.stalled &= ~(1U << queue);
    drain(cache, queue);
    if (queue != QUEUE_REQUESTS)
        room_appears(cache);
}

/* Demands come before prefetches, and the upper ports take turns to come first. */
static NEVER_INLINE void wake(struct cache *cache) {
    cache->state.wants_wake = false;
    if (cache->directory)
        directory_resume(cache->directory);
    uint32_t first = cache->state.next_retry;
    for (uint32_t i = 0; i < cache->upper_count; i++) {
        uint32_t index = (first + i) % cache->upper_count;
        uint64_t progress = cache->component.progress;
        port_offer_retry(&cache->uppers[index], CHANNEL_REQUEST);
        if (progress != cache->component.progress)
            cache->state.next_retry = index + 1;
    }
    port_offer_retry(&cache->lower, CHANNEL_SNOOP);
    prefetch_drain(cache);
}

void cache_fire(struct component *component, struct event *event) {
    if (UNLIKELY(event->kind == EVENT_WAKE))
        wake(cache_of(component));
    else
        drain(cache_of(component), event->kind);
}
