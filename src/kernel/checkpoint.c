/* The walk that saves and restores a simulation's state. Events are saved by value, with their place in the total
 * order, and nothing refers to a partition. */
#include "kernel/checkpoint.h"
#include "base/memory.h"
#include "base/random.h"
#include "kernel/internal.h"
#include "kernel/snapshot_internal.h"

#include <stdlib.h>
#include <string.h>

#define COPY(snapshot, value) snapshot_bytes(snapshot, &(value), sizeof(value))

struct saved_event {
    uint64_t when, order;
    uint32_t owner;  /* its id */
    uint32_t number; /* among its owner's events, unless pooled */
    uint32_t payload;
    uint16_t kind;
    uint8_t priority, state;
};

static bool is_saved(const struct component *component) {
    return !component->ops->per_queue;
}

static void mix_in(uint64_t *hash, uint64_t value) {
    *hash = mix64(*hash + 1) ^ value;
}

static void mix_in_text(uint64_t *hash, const char *text) {
    do
        mix_in(hash, (unsigned char)*text);
    while (*text++);
}

static void mix_in_component(uint64_t *hash, const struct component *component) {
    const struct holdings *holdings = component->holdings;
    mix_in_text(hash, component_label(component).text);
    mix_in(hash, component->id);
    mix_in(hash, component->period);
    mix_in(hash, holdings->event_count);
    mix_in(hash, holdings->count_queue_count);
    for (size_t i = 0; i < holdings->region_count; i++)
        if (holdings->regions[i].bytes)
            mix_in(hash, holdings->regions[i].bytes);
}

uint64_t checkpoint_layout(const struct simulation *simulation) {
    uint64_t hash = sizeof(struct packet);
    mix_in(&hash, simulation->ticks_per_second);
    mix_in(&hash, simulation->quantum);
    for (size_t i = 0; i < simulation->component_count; i++)
        if (is_saved(simulation->components[i]))
            mix_in_component(&hash, simulation->components[i]);
    for (size_t i = 0; i < simulation->group_count; i++)
        for (const struct stat_counter *counter = simulation->groups[i].table->counters;
             is_saved(simulation->groups[i].owner) && counter && counter->name; counter++)
            mix_in_text(&hash, counter->name);
    return hash;
}

static void copy_component(struct component *component, struct snapshot *snapshot) {
    const struct holdings *holdings = component->holdings;
    COPY(snapshot, component->sequence);
    COPY(snapshot, component->progress);
    COPY(snapshot, component->packet_ids);
    for (size_t i = 0; i < holdings->region_count; i++)
        snapshot_bytes(snapshot, holdings->regions[i].start, holdings->regions[i].bytes);
    for (size_t i = 0; i < holdings->event_count; i++)
        COPY(snapshot, holdings->events[i]->payload);
}

static void save_event(struct snapshot *snapshot, struct event *event) {
    struct saved_event saved = {event->when,    event->order, event->owner->id, 0,
                                event->payload, event->kind,  event->priority,  event->state};
    while (event->state != EVENT_POOLED && event->owner->holdings->events[saved.number] != event)
        saved.number++;
    COPY(snapshot, saved);
    if (event->state == EVENT_POOLED)
        COPY(snapshot, CONTAINER_OF(event, struct message, event)->packet);
}

/* Each list of events ends with an idle one. */
static void end_events(struct snapshot *snapshot) {
    struct saved_event end = {.state = EVENT_IDLE};
    COPY(snapshot, end);
}

static void save_queues(struct simulation *simulation, struct snapshot *snapshot) {
    for (unsigned partition = 0; partition < simulation->partitions; partition++) {
        size_t count;
        struct event **events = queue_list(&simulation->queues[partition], &count);
        for (size_t i = 0; i < count; i++)
            if (is_saved(events[i]->owner))
                save_event(snapshot, events[i]);
        free(events);
    }
    end_events(snapshot);
}

static struct component *find_saved(const struct simulation *simulation, uint32_t id) {
    for (size_t i = 0; i < simulation->component_count; i++)
        if (simulation->components[i]->id == id && is_saved(simulation->components[i]))
            return simulation->components[i];
    return NULL;
}

/* Puts it in the count queue, if one is given. Returns false if it could not have been saved from this simulation. */
static bool restore_event(struct simulation *simulation, struct snapshot *snapshot, const struct saved_event *saved,
                          struct count_queue *count_queue) {
    struct component *owner = find_saved(simulation, saved->owner);
    bool fits = count_queue ? saved->state == EVENT_COUNTING
                            : saved->state < EVENT_COUNTING && saved->when >= simulation_now(simulation) &&
                                  saved->when <= TICK_NEVER / 2;
    if (!owner || !owner->ops->fire || !fits || saved->priority > PRIORITY_EXIT)
        return false;
    struct message message = {.event = {.when = saved->when,
                                        .order = saved->order,
                                        .owner = owner,
                                        .payload = saved->payload,
                                        .kind = saved->kind,
                                        .priority = saved->priority,
                                        .state = saved->state}};
    if (saved->state == EVENT_POOLED) {
        COPY(snapshot, message.packet);
        queue_deliver(queue_of(owner->queue), &message);
        return true;
    }
    if (saved->number >= owner->holdings->event_count || event_is_scheduled(owner->holdings->events[saved->number]))
        return false;
    struct event *event = owner->holdings->events[saved->number];
    if (event->kind != saved->kind)
        return false;
    *event = message.event;
    if (count_queue)
        count_queue_insert(count_queue, event);
    else
        queue_insert(queue_of(owner->queue), event);
    return true;
}

static void restore_events(struct simulation *simulation, struct snapshot *snapshot, struct count_queue *count_queue) {
    struct saved_event saved;
    for (COPY(snapshot, saved); saved.state != EVENT_IDLE; COPY(snapshot, saved))
        if (!restore_event(simulation, snapshot, &saved, count_queue))
            snapshot_fail(snapshot, &(struct error){"a saved event does not fit this machine"});
}

static void copy_count_queue(struct simulation *simulation, struct count_queue *queue, struct snapshot *snapshot) {
    if (snapshot->restoring) {
        restore_events(simulation, snapshot, queue);
        return;
    }
    for (struct event *event = queue->first; event; event = event->next)
        save_event(snapshot, event);
    end_events(snapshot);
}

/* A hook runs after all the kernel's own copying, so it sees restored state and events. */
static void copy_simulation(struct simulation *simulation, struct snapshot *snapshot) {
    struct component **first = simulation->components, **end = first + simulation->component_count;
    tick_t exit_at = simulation_exit_tick(simulation);
    COPY(snapshot, exit_at);
    simulation->queues[0].exit_at = exit_at;
    for (struct component **component = first; component != end; component++)
        if (is_saved(*component))
            copy_component(*component, snapshot);
    if (snapshot->restoring)
        restore_events(simulation, snapshot, NULL);
    else
        save_queues(simulation, snapshot);
    for (struct component **component = first; component != end; component++)
        for (size_t i = 0; is_saved(*component) && i < (*component)->holdings->count_queue_count; i++)
            copy_count_queue(simulation, (*component)->holdings->count_queues[i], snapshot);
    for (struct component **component = first; component != end && !snapshot->failed; component++)
        if (is_saved(*component) && (*component)->ops->checkpoint)
            (*component)->ops->checkpoint(*component, snapshot);
}

void checkpoint_take(struct checkpoint *checkpoint, struct simulation *simulation) {
    struct snapshot snapshot = {0};
    simulation_settle(simulation);
    partitions_exchange(simulation);
    copy_simulation(simulation, &snapshot);
    *checkpoint = (struct checkpoint){.path = "checkpoint",
                                      .now = simulation_now(simulation),
                                      .layout = checkpoint_layout(simulation),
                                      .state = snapshot.bytes,
                                      .state_bytes = snapshot.position};
}

static bool restore(const struct checkpoint *checkpoint, struct simulation *simulation, struct error *error) {
    CALL_HOOKS(simulation, init);
    if (checkpoint->layout != checkpoint_layout(simulation))
        return error_set(error, "it holds another machine, or comes from a version of strata with other models");
    simulation_cancel_events(simulation, NULL);
    for (unsigned i = 0; i < simulation->partitions; i++)
        simulation->queues[i].clock.now = checkpoint->now;
    simulation_set_watchdog(simulation, simulation->watchdog.interval, simulation->watchdog.dump);
    struct snapshot snapshot = {.bytes = checkpoint->state, .size = checkpoint->state_bytes, .restoring = true};
    copy_simulation(simulation, &snapshot);
    if (snapshot.failed)
        return error_set(error, "%s", snapshot.failure.message);
    if (snapshot.position != snapshot.size || simulation_exit_tick(simulation) < checkpoint->now)
        return error_set(error, "it holds state that this machine has no place for");
    CALL_HOOKS(simulation, restored);
    return simulation_check(simulation, error);
}

bool checkpoint_restore(const struct checkpoint *checkpoint, struct simulation *simulation, struct error *error) {
    return restore(checkpoint, simulation, error) || error_prefix(error, "%s: cannot be restored", checkpoint->path);
}
