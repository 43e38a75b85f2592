/* The inside of an event queue, for the kernel alone. The earliest event is held apart, so the horizon is always exact.
 * The others are in a timing wheel whose slots are small heaps or, if beyond its span when scheduled, in one far heap.
 * While there are only a few, as with one core, a sorted list costs a third less and holds them instead. */
#pragma once

#include "base/error.h"
#include "kernel/wheel.h"

enum { HOST_LINE = 64 };

/* An event's `order` holds its priority, the scheduling component's id and that component's sequence. */
enum { ORDER_SEQUENCE_BITS = 48, ORDER_ID_BITS = 13, MAX_COMPONENTS = 1 << ORDER_ID_BITS };

struct message_list {
    struct message *messages;
    size_t count, capacity;
};

struct queue {
    _Alignas(HOST_LINE) struct event_queue clock;
    tick_t limit;        /* events from this tick on wait for the next call of queue_run */
    struct event *first; /* `never` when there is none */
    bool listed;         /* the others follow it in a list that ends at `never` */
    size_t first_slot;   /* where the search for the next one starts, so that it need not wait to load `first` */
    struct event *far;
    struct event *pool;
    struct wheel wheel;
    uint64_t fired, next_review; /* counts of events */
    size_t pending;
    struct event never;

    bool tracing; /* each event is logged */
    uint64_t far_scheduled, squashed, pooled;
    struct queue_mark {
        tick_t now;
        uint64_t fired;
    } tuned, moving; /* when the wheel's shape was last judged, and time last seen to move */
    struct message_block *blocks;
    struct message_list outbox; /* for other queues */
    tick_t exit_at;             /* the earliest end of the run that its components asked for */
    struct component *failed;
    tick_t failed_at;
    bool frozen; /* the failure is that time has stopped */
    struct error failure;
};

static inline struct queue *queue_of(struct event_queue *clock) {
    return CONTAINER_OF(clock, struct queue, clock);
}

void queue_init(struct queue *queue, uint64_t ticks_per_second);
/* Turns the log of events on or off. */
void queue_trace(struct queue *queue, bool on);
void queue_free(struct queue *queue);
/* Fires the events before `limit`. */
void queue_run(struct queue *queue, tick_t limit);
/* From inside an event: makes queue_run return sooner. */
void queue_shorten_run(struct queue *queue, tick_t limit);
/* Adds an event whose time, order and state are set. */
void queue_insert(struct queue *queue, struct event *event);
/* Adds a pooled copy of a message. */
void queue_deliver(struct queue *queue, const struct message *message);
/* Its events in no order, with the first one first; the caller frees the array. */
struct event **queue_gather(const struct queue *queue, size_t *count);
/* Its events in firing order; the caller frees the array. */
struct event **queue_list(const struct queue *queue, size_t *count);
/* Whether the wheel, its bits and the heaps agree. */
bool queue_check(const struct queue *queue, struct error *error);

/* The next place in the order of the events that `sender` schedules. */
uint64_t event_take_order(struct component *sender, enum priority priority);
