/* A count queue holds a few events, so it is a sorted list. An event's `when` is its count. */
#include "base/memory.h"
#include "kernel/heap.h"
#include "kernel/internal.h"

#include <assert.h>

static void update_due(struct count_queue *queue) {
    queue->due = queue->first ? queue->first->when : UINT64_MAX;
}

void count_queue_init(struct count_queue *queue, struct component *owner) {
    struct holdings *holdings = owner->holdings;
    *queue = (struct count_queue){.due = UINT64_MAX};
    APPEND(holdings->count_queues, holdings->count_queue_count, holdings->count_queue_capacity) = queue;
}

void count_queue_insert(struct count_queue *queue, struct event *event) {
    struct event **link = &queue->first;
    while (*link && event_precedes(*link, event))
        link = &(*link)->next;
    event->state = EVENT_COUNTING;
    event->next = *link;
    *link = event;
    update_due(queue);
}

void count_queue_schedule(struct count_queue *queue, struct event *event, uint64_t count) {
    assert(event->state == EVENT_IDLE);
    event->when = count;
    event->order = event_take_order(event->owner, event->priority);
    count_queue_insert(queue, event);
}

void count_queue_deschedule(struct count_queue *queue, struct event *event) {
    for (struct event **link = &queue->first; *link; link = &(*link)->next) {
        if (*link == event) {
            *link = event->next;
            event->state = EVENT_IDLE;
            break;
        }
    }
    update_due(queue);
}

void count_queue_fire(struct count_queue *queue, uint64_t count) {
    while (queue->first && queue->first->when <= count) {
        struct event *event = queue->first;
        count_queue_deschedule(queue, event);
        event->owner->ops->fire(event->owner, event);
    }
}
