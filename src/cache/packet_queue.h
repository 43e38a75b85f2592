/* Packets that wait for their time, earliest first; equal times keep their order. The storage grows to what the
 * owner's admission rules let in. A zeroed queue is empty. */
#pragma once

#include "kernel/component.h"

struct queued_packet {
    struct packet packet;
    tick_t when;
    uint32_t port;
    bool cancelled; /* a snoop took it */
};

struct packet_queue {
    struct queued_packet *items;
    uint32_t capacity; /* a power of two, or 0 */
    uint32_t head, count;
};

void packet_queue_grow(struct packet_queue *queue);
void packet_queue_checkpoint(struct packet_queue *queue, struct snapshot *snapshot);
void packet_queue_free(struct packet_queue *queue);

static inline struct queued_packet *packet_queue_at(const struct packet_queue *queue, uint32_t position) {
    return &queue->items[(queue->head + position) & (queue->capacity - 1)];
}

static inline struct queued_packet *packet_queue_open(struct queued_packet *item, tick_t when, uint32_t port) {
    item->when = when;
    item->port = port;
    item->cancelled = false;
    return item;
}

/* Returns the new item, for the caller to fill in the packet. It lasts until the next push. */
static ALWAYS_INLINE struct queued_packet *packet_queue_push(struct packet_queue *queue, tick_t when, uint32_t port) {
    if (UNLIKELY(queue->count == queue->capacity))
        packet_queue_grow(queue);
    uint32_t position = queue->count++;
    for (; position && UNLIKELY(packet_queue_at(queue, position - 1)->when > when); position--)
        *packet_queue_at(queue, position) = *packet_queue_at(queue, position - 1);
    return packet_queue_open(packet_queue_at(queue, position), when, port);
}

/* The same for the latest item of a queue that is never popped, and so is a plain array. */
static ALWAYS_INLINE struct queued_packet *packet_queue_append(struct packet_queue *queue, tick_t when, uint32_t port) {
    DEBUG_ASSERT(!queue->head);
    if (UNLIKELY(queue->count == queue->capacity))
        packet_queue_grow(queue);
    return packet_queue_open(&queue->items[queue->count++], when, port);
}

static inline void packet_queue_pop(struct packet_queue *queue) {
    queue->head++;
    queue->count--;
}

/* Takes back a pop, if nothing has been pushed since. */
static inline void packet_queue_unpop(struct packet_queue *queue) {
    queue->head--;
    queue->count++;
}
