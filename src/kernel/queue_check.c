/* Looking into a queue without changing it. */
#include "base/memory.h"
#include "kernel/heap.h"
#include "kernel/queue.h"

#include <inttypes.h>
#include <stdlib.h>

static int compare_events(const void *a, const void *b) {
    const struct event *first = *(struct event *const *)a, *second = *(struct event *const *)b;
    return event_precedes(second, first) - event_precedes(first, second);
}

struct event **queue_gather(const struct queue *queue, size_t *count) {
    struct event **events = allocate(queue->pending + 1, sizeof(struct event *));
    *count = 0;
    for (struct event *event = queue->first; event != &queue->never; event = event->next) {
        events[(*count)++] = event;
        if (!queue->listed)
            break;
    }
    for (struct event *event = queue->far; event; event = heap_walk(event))
        events[(*count)++] = event;
    for (size_t slot = 0; slot <= queue->wheel.mask; slot++)
        for (struct event *event = queue->wheel.slots[slot]; event; event = heap_walk(event))
            events[(*count)++] = event;
    return events;
}

struct event **queue_list(const struct queue *queue, size_t *count) {
    struct event **events = queue_gather(queue, count);
    qsort(events, *count, sizeof(struct event *), compare_events);
    return events;
}

static bool is_queued(const struct event *event) {
    return event->state != EVENT_IDLE && event->state != EVENT_COUNTING;
}

static const char *heap_fault(const struct queue *queue, const struct event *root) {
    if (root && root->previous)
        return "a heap's root has a parent";
    for (const struct event *event = root; event; event = heap_walk(event)) {
        if (!is_queued(event))
            return "a queued event is not marked as scheduled";
        if (!event_precedes(queue->first, event))
            return "the first event is not the earliest";
        const struct event *left = event;
        for (const struct event *child = event->child; child; left = child, child = child->next)
            if (child->previous != left || !event_precedes(event, child))
                return "a heap is out of order";
    }
    return NULL;
}

static const char *slot_fault(const struct queue *queue, size_t slot) {
    const struct wheel *wheel = &queue->wheel;
    const struct event *root = wheel->slots[slot];
    if ((wheel->occupied[slot / 64] >> slot % 64 & 1) != (root != NULL))
        return "an occupancy bit is wrong";
    const char *fault = heap_fault(queue, root);
    for (const struct event *event = root; event && !fault; event = heap_walk(event))
        if (wheel_slot(wheel, event->when) != slot || !wheel_reaches(wheel, queue->clock.now, event->when))
            fault = "an event is in the wrong slot";
    return fault;
}

static const char *list_fault(const struct queue *queue) {
    for (const struct event *event = queue->first; event != &queue->never; event = event->next) {
        if (!is_queued(event))
            return "a queued event is not marked as scheduled";
        if (!event_precedes(event, event->next))
            return "the list is out of order";
    }
    return NULL;
}

bool queue_check(const struct queue *queue, struct error *error) {
    const char *fault = queue->first->when < queue->clock.now ? "an event is in the past"
                        : queue->listed                       ? list_fault(queue)
                                                              : heap_fault(queue, queue->far);
    for (size_t slot = 0; slot <= queue->wheel.mask && !fault; slot++)
        fault = slot_fault(queue, slot);
    return !fault || error_set(error, "the event queue is corrupt at tick %" PRIu64 ": %s", queue->clock.now, fault);
}
