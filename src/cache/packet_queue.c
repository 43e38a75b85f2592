#include "cache/packet_queue.h"

#include "base/memory.h"
#include "kernel/snapshot.h"

#include <stdlib.h>

enum { FIRST_CAPACITY = 8 };

NEVER_INLINE void packet_queue_grow(struct packet_queue *queue) {
    uint32_t capacity = queue->capacity ? 2 * queue->capacity : FIRST_CAPACITY;
    struct queued_packet *items = allocate(capacity, sizeof *items);
    for (uint32_t i = 0; i < queue->count; i++)
        items[i] = *packet_queue_at(queue, i);
    free(queue->items);
    *queue = (struct packet_queue){.items = items, .capacity = capacity, .count = queue->count};
}

void packet_queue_checkpoint(struct packet_queue *queue, struct snapshot *snapshot) {
    size_t count = queue->count;
    snapshot_count(snapshot, &count, sizeof(struct queued_packet));
    while (queue->capacity < count)
        packet_queue_grow(queue);
    queue->count = (uint32_t)count;
    for (uint32_t i = 0; i < count; i++)
        snapshot_bytes(snapshot, packet_queue_at(queue, i), sizeof(struct queued_packet));
}

void packet_queue_free(struct packet_queue *queue) {
    free(queue->items);
    *queue = (struct packet_queue){0};
}
