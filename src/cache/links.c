/* What passes between a cache and the level below, and the cache's events. Packets wait in queues until their time,
 * and a queue stalls while its receiver refuses. */
#include "cache/links.h"

#include <inttypes.h>

static ALWAYS_INLINE void note_sent_down(struct cache *cache, const struct packet *packet) {
    if (packet->data_bytes)
        stats_for(cache, packet)->bytes_to_below += packet->data_bytes;
    DEBUG_LOG(&cache->component, DEBUG_CACHE, "sends %s 0x%" PRIx64, packet_kind_name(packet), packet->address);
    if (UNLIKELY(cache->component.probes) && packet->kind != PACKET_EVICT && !(packet->flags & PACKET_UNANSWERED))
        PROBE(&cache->component, sent_down, &cache->component, packet);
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
    DEBUG_ASSERT(takes_write_buffer(packet));
    cache->state.writes_waiting++;
    cache_update_blocked(cache);
    cache_enqueue(cache, QUEUE_REQUESTS, packet, 0, when);
    expect_below(cache, packet);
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

static NEVER_INLINE void eviction_acknowledged(struct cache *cache, uint64_t number) {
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
    default: return port_send(&cache->uppers[item->port].port, &item->packet);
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
    hit_log_catch_up(cache);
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
        port_offer_retry(&cache->uppers[index].port, CHANNEL_REQUEST);
        if (progress != cache->component.progress)
            cache->state.next_retry = index + 1;
    }
    port_offer_retry(&cache->lower, CHANNEL_SNOOP);
    prefetch_issue_waiting(cache);
}

void cache_fire(struct component *component, struct event *event) {
    struct cache *cache = cache_of(component);
    if (event->kind == EVENT_HIT_ALARM) {
        hit_log_alarm_rings(cache);
        return;
    }
    /* Sending a request can free a write buffer, which matters only to a prefetcher. */
    if (event->kind != QUEUE_REQUESTS || cache->prefetcher)
        hit_log_catch_up(cache);
    if (UNLIKELY(event->kind == EVENT_WAKE))
        wake(cache);
    else
        drain(cache, event->kind);
}

static NEVER_INLINE void await_link(struct cache *cache, const struct packet *data, tick_t arrival) {
    cache_enqueue(cache, QUEUE_ARRIVALS, data, 0, arrival);
}

static void receive_line(struct cache *cache, const struct packet *data) {
    tick_t now = component_now(&cache->component);
    tick_t arrival = max_u64(now, cache->state.link_up_free);
    cache->state.link_up_free = arrival + cache->line_transfer;
    if (UNLIKELY(arrival > now || cache->queues[QUEUE_ARRIVALS].count))
        await_link(cache, data, arrival);
    else
        cache_take_line(cache, data);
}

static NEVER_INLINE bool receive_snoop(struct cache *cache, const struct packet *snoop) {
    if (is_backed_up(cache, QUEUE_ACKS))
        return cache_refuse(cache, snoop);
    struct packet ack = *snoop;
    tick_t when = snoop_apply(cache, &ack);
    address_below(cache, &ack);
    cache_enqueue(cache, QUEUE_ACKS, &ack, 0, when);
    return true;
}

bool cache_receive_from_below(struct port *port, const struct packet *packet) {
    struct cache *cache = cache_of(port->owner);
    hit_log_catch_up(cache);
    if (LIKELY(packet->kind == PACKET_DATA))
        receive_line(cache, packet);
    else if (packet->kind == PACKET_EVICT_ACK)
        eviction_acknowledged(cache, line_number(cache, packet));
    else
        return receive_snoop(cache, packet);
    return true;
}

void cache_functional_from_below(struct port *port, struct packet *packet) {
    snoop_apply(cache_of(port->owner), packet);
}
