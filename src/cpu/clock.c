/* One event steps all of a queue's awake cores, which would otherwise yield to each other every cycle. Cores meet only
 * through events, so the order within a tick, and which cores share a clock, changes nothing. */
#include "cpu/clock.h"

#include "cpu/internal.h"

enum { MAX_CORES = 256 };

struct core_clock {
    struct component component;
    struct event tick;
    unsigned count;
    bool stepping;
    tick_t wakes[MAX_CORES];
    struct core *cores[MAX_CORES];
};

static tick_t next_wake(const struct core_clock *clock) {
    tick_t next = TICK_NEVER;
    for (unsigned place = 0; place < clock->count; place++)
        next = min_u64(next, clock->wakes[place]);
    return next;
}

static void fire(struct component *component, struct event *event) {
    struct core_clock *clock = (struct core_clock *)component;
    struct event_queue *queue = component->queue;
    /* A core moves the clock on by itself only if it is the only one on it. */
    static const tick_t no_further = 0;
    const tick_t *horizon = clock->count == 1 ? &queue->horizon : &no_further;
    tick_t next;
    clock->stepping = true;
    do {
        for (unsigned place = 0; place < clock->count; place++)
            if (clock->wakes[place] <= queue->now)
                clock->wakes[place] = backend_step(&clock->cores[place]->backend, horizon);
        next = next_wake(clock);
    } while (next != TICK_NEVER && queue_advance_in_place(queue, next));
    clock->stepping = false;
    if (next != TICK_NEVER)
        event_schedule(event, next);
}

struct core_clock *core_clock_create(const struct placement *placement) {
    static const struct component_ops ops = {.fire = fire, .per_queue = true};
    struct core_clock *clock = component_create(placement, &ops, sizeof *clock);
    event_init(&clock->tick, &clock->component, 0, PRIORITY_CPU_TICK);
    return clock;
}

unsigned core_clock_add(struct core_clock *clock, struct core *core) {
    assert(clock->count < MAX_CORES);
    clock->cores[clock->count] = core;
    clock->wakes[clock->count] = TICK_NEVER;
    return clock->count++;
}

void core_clock_wake(struct core_clock *clock, unsigned place, tick_t when) {
    if (when >= clock->wakes[place])
        return;
    clock->wakes[place] = when;
    if (!clock->stepping && (!event_is_scheduled(&clock->tick) || when < clock->tick.when))
        event_reschedule(&clock->tick, when);
}

tick_t core_clock_wake_time(const struct core_clock *clock, unsigned place) {
    return clock->wakes[place];
}
