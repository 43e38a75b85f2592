/* Scheduling and firing. */
#include "kernel/queue.h"

#include "base/memory.h"
#include "kernel/heap.h"
#include "kernel/internal.h"

#include <assert.h>
#include <stdlib.h>

enum { MESSAGES_IN_BLOCK = 64, REVIEW_EVENTS = 4096, MOST_LISTED = 16 };
/* Until there are events to judge by, a slot is about a cycle of a fast clock. */
static const uint64_t FIRST_SLOTS_PER_SECOND = 2000000000;

struct message_block {
    struct message_block *next;
    struct message messages[MESSAGES_IN_BLOCK];
};

void queue_init(struct queue *queue, uint64_t ticks_per_second) {
    queue->never = (struct event){.when = TICK_NEVER, .order = UINT64_MAX};
    queue->first = &queue->never;
    queue->listed = true;
    queue->exit_at = TICK_NEVER;
    queue->wheel = wheel_create(wheel_shape_for(0, ticks_per_second / FIRST_SLOTS_PER_SECOND));
}

void queue_free(struct queue *queue) {
    for (struct message_block *block = queue->blocks, *next; block; block = next) {
        next = block->next;
        free(block);
    }
    free(queue->outbox.messages);
    wheel_free(&queue->wheel);
}

static ALWAYS_INLINE void put_behind_first(struct queue *queue, struct event *event) {
    event->child = event->previous = NULL;
    if (LIKELY(wheel_reaches(&queue->wheel, queue->clock.now, event->when))) {
        wheel_add(&queue->wheel, event);
        return;
    }
    queue->far = queue->far ? heap_join(queue->far, event) : event;
    queue->far_scheduled++;
}

static inline void set_first(struct queue *queue, struct event *event, size_t slot) {
    queue->first = event;
    queue->first_slot = slot;
    queue->clock.horizon = min_u64(event->when, queue->limit);
}

static ALWAYS_INLINE void set_first_listed(struct queue *queue, struct event *event) {
    queue->first = event;
    queue->clock.horizon = min_u64(event->when, queue->limit);
}

static ALWAYS_INLINE void replace_first(struct queue *queue) {
    if (LIKELY(queue->listed)) {
        set_first_listed(queue, queue->first->next);
        return;
    }
    struct event *far = queue->far;
    if (queue->wheel.occupied_slots) {
        size_t slot = wheel_next_slot(&queue->wheel, queue->first_slot);
        struct event *near = queue->wheel.slots[slot];
        if (LIKELY(!far || event_precedes(near, far))) {
            wheel_remove_root(&queue->wheel, slot);
            set_first(queue, near, slot);
            return;
        }
    }
    if (!far) {
        set_first(queue, &queue->never, 0);
        return;
    }
    queue->far = heap_without_root(far);
    set_first(queue, far, wheel_slot(&queue->wheel, far->when));
}

static ALWAYS_INLINE void add_to_list(struct queue *queue, struct event *event) {
    struct event **link = &queue->first;
    while (event_precedes(*link, event))
        link = &(*link)->next;
    event->next = *link;
    *link = event;
    queue->clock.horizon = min_u64(event->when, queue->clock.horizon);
}

static NEVER_INLINE void leave_list(struct queue *queue) {
    queue->listed = false;
    queue->first_slot = wheel_slot(&queue->wheel, queue->first->when);
    for (struct event *event = queue->first->next, *next; event != &queue->never; event = next) {
        next = event->next;
        put_behind_first(queue, event);
    }
}

static ALWAYS_INLINE void insert(struct queue *queue, struct event *event) {
    assert(event->when >= queue->clock.now && event->when != TICK_NEVER);
    struct event *first = queue->first;
    queue->pending++;
    if (LIKELY(queue->listed)) {
        add_to_list(queue, event);
        if (UNLIKELY(queue->pending > MOST_LISTED))
            leave_list(queue);
        return;
    }
    if (event_precedes(event, first)) {
        set_first(queue, event, wheel_slot(&queue->wheel, event->when));
        if (first == &queue->never)
            return;
        event = first;
    }
    put_behind_first(queue, event);
}

void queue_insert(struct queue *queue, struct event *event) {
    insert(queue, event);
}

static void remove_from_list(struct queue *queue, const struct event *event) {
    struct event *before = queue->first;
    while (before->next != event)
        before = before->next;
    before->next = event->next;
}

static void queue_remove(struct queue *queue, struct event *event) {
    queue->pending--;
    if (event == queue->first)
        replace_first(queue);
    else if (LIKELY(queue->listed))
        remove_from_list(queue, event);
    else if (event->previous)
        heap_remove_inner(event);
    else if (event == queue->far)
        queue->far = heap_without_root(event);
    else
        wheel_remove_root(&queue->wheel, wheel_slot(&queue->wheel, event->when));
}

static inline void release_message(struct queue *queue, struct event *event) {
    event->next = queue->pool;
    queue->pool = event;
}

static NEVER_INLINE void grow_pool(struct queue *queue) {
    struct message_block *block = allocate(1, sizeof *block);
    block->next = queue->blocks;
    queue->blocks = block;
    queue->pooled += MESSAGES_IN_BLOCK;
    for (size_t i = 0; i < MESSAGES_IN_BLOCK; i++)
        release_message(queue, &block->messages[i].event);
}

static inline struct message *take_message(struct queue *queue) {
    if (UNLIKELY(!queue->pool))
        grow_pool(queue);
    struct event *event = queue->pool;
    queue->pool = event->next;
    return CONTAINER_OF(event, struct message, event);
}

void queue_deliver(struct queue *queue, const struct message *message) {
    struct message *copy = take_message(queue);
    *copy = *message;
    queue_insert(queue, &copy->event);
}

/* Puts the events in a list if they are few, and otherwise in a new wheel. */
static void reshape(struct queue *queue, struct wheel_shape shape, bool listed) {
    size_t count;
    struct event **events = queue_gather(queue, &count);
    wheel_free(&queue->wheel);
    queue->wheel = wheel_create(shape);
    queue->far = NULL;
    queue->first_slot = wheel_slot(&queue->wheel, queue->first->when);
    queue->first->next = &queue->never;
    queue->listed = listed;
    for (size_t i = 1; i < count; i++) {
        if (listed)
            add_to_list(queue, events[i]);
        else
            put_behind_first(queue, events[i]);
    }
    free(events);
}

/* Judged no more often than the events turn over, so that reshaping costs O(1) for each. */
static void tune_wheel(struct queue *queue) {
    uint64_t fired = queue->fired - queue->tuned.fired;
    if (fired < max_u64(REVIEW_EVENTS, min_u64(queue->pending, queue->wheel.mask)))
        return;
    struct wheel_shape shape = wheel_shape_for(queue->pending, (queue->clock.now - queue->tuned.now) / fired);
    queue->tuned = (struct queue_mark){queue->clock.now, queue->fired};
    bool listed = queue->listed || queue->pending <= MOST_LISTED / 2;
    if (listed != queue->listed || !wheel_is_near(&queue->wheel, shape))
        reshape(queue, shape, listed);
}

/* All that is done only for some events, behind one test. */
static NEVER_INLINE void review(struct queue *queue, const struct event *event) {
    if (queue->tracing)
        component_log(event->owner, "event %u fires, payload %u", event->kind, event->payload);
    if (queue->clock.now != queue->moving.now)
        queue->moving = (struct queue_mark){queue->clock.now, queue->fired};
    watchdog_check_tick(event->owner, queue->fired - queue->moving.fired);
    tune_wheel(queue);
    queue_trace(queue, queue->tracing);
}

void queue_trace(struct queue *queue, bool on) {
    queue->tracing = on;
    queue->next_review = on ? 0 : queue->fired - queue->fired % REVIEW_EVENTS + REVIEW_EVENTS;
}

void queue_run(struct queue *queue, tick_t limit) {
    queue->limit = limit;
    for (struct event *event; (event = queue->first)->when < queue->limit;) {
        queue->clock.now = event->when;
        replace_first(queue);
        queue->pending--;
        enum event_state state = event->state;
        event->state = EVENT_IDLE;
        if (UNLIKELY(state == EVENT_SQUASHED)) {
            queue->squashed++;
            continue;
        }
        if (UNLIKELY(++queue->fired >= queue->next_review))
            review(queue, event);
        event->owner->ops->fire(event->owner, event);
        if (UNLIKELY(state == EVENT_POOLED))
            release_message(queue, event);
    }
    queue->limit = queue->clock.horizon = 0;
}

void queue_shorten_run(struct queue *queue, tick_t limit) {
    queue->limit = min_u64(queue->limit, limit);
    set_first(queue, queue->first, queue->first_slot);
}

uint64_t event_take_order(struct component *sender, enum priority priority) {
    return ((uint64_t)priority << ORDER_ID_BITS | sender->id) << ORDER_SEQUENCE_BITS | sender->sequence++;
}

void event_schedule(struct event *event, tick_t when) {
    assert(event->state == EVENT_IDLE);
    event->state = EVENT_SCHEDULED;
    event->when = when;
    event->order = event_take_order(event->owner, event->priority);
    insert(queue_of(event->owner->queue), event);
}

void event_deschedule(struct event *event) {
    if (event->state == EVENT_IDLE)
        return;
    assert(event->state != EVENT_COUNTING);
    struct queue *queue = queue_of(event->owner->queue);
    queue_remove(queue, event);
    if (event->state == EVENT_POOLED)
        release_message(queue, event);
    event->state = EVENT_IDLE;
}

void event_reschedule(struct event *event, tick_t when) {
    event_deschedule(event);
    event_schedule(event, when);
}

void event_squash(struct event *event) {
    assert(event->state == EVENT_SCHEDULED || event->state == EVENT_SQUASHED);
    event->state = EVENT_SQUASHED;
}

void message_post(struct component *sender, struct component *receiver, tick_t when, uint16_t kind, uint32_t payload,
                  const struct packet *packet) {
    struct queue *queue = queue_of(sender->queue);
    bool local = receiver->partition == sender->partition;
    assert(when > queue->clock.now || sender == receiver);
    assert(local || when >= queue->clock.now + sender->simulation->quantum);
    struct message_list *outbox = &queue->outbox;
    struct message *message =
        LIKELY(local) ? take_message(queue) : &APPEND(outbox->messages, outbox->count, outbox->capacity);
    struct event *event = &message->event;
    event->when = when;
    event->order = event_take_order(sender, PRIORITY_DEFAULT);
    event->owner = receiver;
    event->payload = payload;
    event->kind = kind;
    event->priority = PRIORITY_DEFAULT;
    event->state = EVENT_POOLED;
    message->packet = packet ? *packet : (struct packet){0};
    if (LIKELY(local))
        queue_insert(queue, event);
}
