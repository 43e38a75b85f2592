/* Events and their queue. Events fire in one total order: time, priority, the component that scheduled them, then
 * that component's own sequence. */
#pragma once

#include "kernel/packet.h"

typedef uint64_t tick_t;
#define TICK_NEVER UINT64_MAX

enum priority {
    PRIORITY_DEBUG,
    PRIORITY_CPU_SWITCH,
    PRIORITY_DEFAULT,
    PRIORITY_CHECKPOINT,
    PRIORITY_CPU_TICK,
    PRIORITY_STATISTICS,
    PRIORITY_PROGRESS,
    PRIORITY_EXIT,
};

enum event_state { EVENT_IDLE, EVENT_SCHEDULED, EVENT_SQUASHED, EVENT_POOLED, EVENT_COUNTING };

struct component;

/* Embedded in its owner, outside any memory that checkpoints copy: the kernel saves it. */
struct event {
    struct event *child, *next, *previous;
    tick_t when;
    uint64_t order;
    struct component *owner; /* its `fire` hook is called */
    uint32_t payload;
    uint16_t kind; /* the owner's own */
    uint8_t priority;
    uint8_t state; /* enum event_state */
};

/* An event from the queue's pool, released after it fires. */
struct message {
    struct event event;
    struct packet packet;
};

struct event_queue {
    tick_t now;
    /* While an event fires: nothing else is due, and the run does not end, before this tick. */
    tick_t horizon;
};

/* Once for each embedded event, when its owner is created. */
void event_init(struct event *event, struct component *owner, uint16_t kind, enum priority priority);

static inline bool event_is_scheduled(const struct event *event) {
    return event->state != EVENT_IDLE;
}

/* The event must not be scheduled, and `when` must not be in the past. */
void event_schedule(struct event *event, tick_t when);
/* Harmless if it is not scheduled. */
void event_deschedule(struct event *event);
/* Schedules it whether or not it was scheduled. */
void event_reschedule(struct event *event, tick_t when);
/* Leaves it queued, to be skipped once. */
void event_squash(struct event *event);

/* Fires a pooled event, holding a copy of the packet, at the receiver. A component may post to itself for now or
 * later. To another it takes at least a tick, and to another queue at least the simulation's quantum. The packet may
 * be NULL. */
void message_post(struct component *sender, struct component *receiver, tick_t when, uint16_t kind, uint32_t payload,
                  const struct packet *packet);

static inline const struct packet *message_packet(const struct event *event) {
    return &((const struct message *)event)->packet;
}

/* Moves time on from inside an event, with no trip through the queue, if nothing else is due by then. */
static inline bool queue_advance_in_place(struct event_queue *queue, tick_t when) {
    if (when >= queue->horizon)
        return false;
    queue->now = when;
    return true;
}

/* Events that fall due at a count of instructions instead of a tick. */
struct count_queue {
    uint64_t due; /* the least count at which one fires; UINT64_MAX if there is none */
    struct event *first;
};

/* Once, when its owner is created; checkpoints then save it. */
void count_queue_init(struct count_queue *queue, struct component *owner);
void count_queue_schedule(struct count_queue *queue, struct event *event, uint64_t count);
void count_queue_deschedule(struct count_queue *queue, struct event *event);
/* The counter calls this when it reaches `due`. */
void count_queue_fire(struct count_queue *queue, uint64_t count);
