/* Scheduling and firing. Every event in the wheel is less than a turn from the slot of `now`. */
#include "kernel/queue.h"

#include "base/memory.h"
#include "kernel/heap.h"
#include "kernel/internal.h"

#include <assert.h>
#include <stdlib.h>

enum { MESSAGES_IN_BLOCK = 64 };
/* A slot is about one cycle of a fast clock, so a turn of the wheel outlasts a miss. */
static const uint64_t SLOTS_PER_SECOND = 2000000000;

struct message_block {
    struct message_block *next;
    struct message messages[MESSAGES_IN_BLOCK];
};

void queue_init(struct queue *queue, uint64_t ticks_per_second) {
    queue->never = (struct event){.when = TICK_NEVER, .order = UINT64_MAX};
    queue->first = &queue->never;
    queue->exit_at = TICK_NEVER;
    queue->slot_shift = log2_floor(max_u64(ticks_per_second / SLOTS_PER_SECOND, 1));
}

void queue_free(struct queue *queue) {
    for (struct message_block *block = queue->blocks, *next; block; block = next) {
        next = block->next;
        free(block);
    }
    free(queue->outbox.messages);
}

static inline size_t slot_of(const struct queue *queue, tick_t when) {
    return (when >> queue->slot_shift) % WHEEL_SLOTS;
}

static inline void put_behind_first(struct queue *queue, struct event *event) {
    event->child = event->previous = NULL;
    if (UNLIKELY((event->when >> queue->slot_shift) - (queue->clock.now >> queue->slot_shift) >= WHEEL_SLOTS)) {
        queue->far = queue->far ? heap_join(queue->far, event) : event;
        queue->far_scheduled++;
        return;
    }
    size_t slot = slot_of(queue, event->when);
    queue->slots[slot] = queue->slots[slot] ? heap_join(queue->slots[slot], event) : event;
    queue->occupied[slot / 64] |= UINT64_C(1) << slot % 64;
    queue->occupied_words |= UINT64_C(1) << slot / 64;
}

static inline void remove_slot_root(struct queue *queue, size_t slot) {
    queue->slots[slot] = heap_without_root(queue->slots[slot]);
    if (queue->slots[slot])
        return;
    queue->occupied[slot / 64] &= ~(UINT64_C(1) << slot % 64);
    queue->occupied_words &= ~((uint64_t)!queue->occupied[slot / 64] << slot / 64);
}

/* The wheel must not be empty. */
static inline size_t next_occupied_slot(const struct queue *queue) {
    size_t slot = slot_of(queue, queue->clock.now);
    uint64_t bits = queue->occupied[slot / 64] >> slot % 64;
    if (bits)
        return slot + __builtin_ctzll(bits);
    uint64_t later = queue->occupied_words & ~UINT64_C(1) << slot / 64;
    size_t word = __builtin_ctzll(later ? later : queue->occupied_words);
    return word * 64 + __builtin_ctzll(queue->occupied[word]);
}

static ALWAYS_INLINE struct event *take_earliest(struct queue *queue) {
    struct event *far = queue->far;
    if (queue->occupied_words) {
        size_t slot = next_occupied_slot(queue);
        struct event *near = queue->slots[slot];
        if (LIKELY(!far || event_precedes(near, far))) {
            remove_slot_root(queue, slot);
            return near;
        }
    }
    if (!far)
        return &queue->never;
    queue->far = heap_without_root(far);
    return far;
}

static inline void set_first(struct queue *queue, struct event *event) {
    queue->first = event;
    queue->clock.horizon = min_u64(event->when, queue->limit);
}

void queue_insert(struct queue *queue, struct event *event) {
    assert(event->when >= queue->clock.now && event->when != TICK_NEVER);
    struct event *first = queue->first;
    if (event_precedes(event, first)) {
        set_first(queue, event);
        if (first == &queue->never)
            return;
        event = first;
    }
    put_behind_first(queue, event);
}

static void queue_remove(struct queue *queue, struct event *event) {
    if (event == queue->first)
        set_first(queue, take_earliest(queue));
    else if (event->previous)
        heap_remove_inner(event);
    else if (event == queue->far)
        queue->far = heap_without_root(event);
    else
        remove_slot_root(queue, slot_of(queue, event->when));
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

void queue_run(struct queue *queue, tick_t limit) {
    queue->limit = limit;
    for (struct event *event; (event = queue->first)->when < queue->limit;) {
        queue->clock.now = event->when;
        set_first(queue, take_earliest(queue));
        enum event_state state = event->state;
        event->state = EVENT_IDLE;
        if (UNLIKELY(state == EVENT_SQUASHED)) {
            queue->squashed++;
            continue;
        }
        if (UNLIKELY(queue->tracing))
            component_log(event->owner, "event %u fires, payload %u", event->kind, event->payload);
        queue->fired++;
        event->owner->ops->fire(event->owner, event);
        if (state == EVENT_POOLED)
            release_message(queue, event);
    }
    queue->limit = queue->clock.horizon = 0;
}

void queue_shorten_run(struct queue *queue, tick_t limit) {
    queue->limit = min_u64(queue->limit, limit);
    set_first(queue, queue->first);
}

uint64_t event_take_order(struct component *sender, enum priority priority) {
    return ((uint64_t)priority << ORDER_ID_BITS | sender->id) << ORDER_SEQUENCE_BITS | sender->sequence++;
}

void event_schedule(struct event *event, tick_t when) {
    assert(event->state == EVENT_IDLE);
    event->state = EVENT_SCHEDULED;
    event->when = when;
    event->order = event_take_order(event->owner, event->priority);
    queue_insert(queue_of(event->owner->queue), event);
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
