#include "kernel/timer.h"

static void tick(struct timer *timer) {
    struct component *component = &timer->component;
    tick_t now = component_now(component);
    uint64_t fired = ++timer->state.fired;
    DEBUG_LOG(component, DEBUG_CORE, "tick %lu", fired);
    component->progress += !timer->stalled;
    if (fired >= timer->counts.due)
        count_queue_fire(&timer->counts, fired);
    if (timer->peer)
        message_post(component, &timer->peer->component, now + CYCLE + timer->state.history % 4 * 500, TIMER_MESSAGE, 0,
                     &(struct packet){.id = component_new_packet_id(component), .address = timer->state.history});
    if (fired == timer->exit_at)
        simulation_exit(component);
    if (fired == timer->fail_at)
        component_fail(component, &(struct error){"the timer broke"});
    if (fired < timer->goal)
        event_reschedule(&timer->tick, now + timer->gap); /* a fuzzed message can pose as a tick */
}

static void fire(struct component *component, struct event *event) {
    struct timer *timer = (struct timer *)component;
    timer->state.history = mix64(timer->state.history + component_now(component) + event->kind);
    if (event->kind == TIMER_TICK) {
        tick(timer);
    } else if (event->kind == TIMER_COUNTED) {
        timer->state.counted_at = component_now(component);
    } else {
        const struct packet *packet = message_packet(event);
        timer->state.history ^= packet->id + ++*map_at(&timer->seen, packet->address % 50);
    }
}

static void startup(struct component *component) {
    struct timer *timer = (struct timer *)component;
    event_schedule(&timer->tick, timer->gap);
}

static bool busy(const struct component *component) {
    const struct timer *timer = (const struct timer *)component;
    return timer->stalled || timer->state.fired < timer->goal;
}

static void dump(const struct component *component, FILE *stream) {
    fprintf(stream, "  fired %lu times\n", ((const struct timer *)component)->state.fired);
}

static void checkpoint(struct component *component, struct snapshot *snapshot) {
    snapshot_map(snapshot, &((struct timer *)component)->seen);
}

static void destroy(struct component *component) {
    map_free(&((struct timer *)component)->seen);
}

struct timer *timer_add(struct simulation *simulation, int instance, unsigned partition, tick_t gap, uint64_t goal) {
    static const struct component_ops ops = {
        .fire = fire, .startup = startup, .busy = busy, .dump = dump, .checkpoint = checkpoint, .destroy = destroy};
    struct placement placement = {simulation, "timer", instance, partition, 1600000000};
    struct timer *timer = component_create(&placement, &ops, sizeof *timer);
    timer->gap = gap;
    timer->goal = goal;
    event_init(&timer->tick, &timer->component, TIMER_TICK, PRIORITY_DEFAULT);
    event_init(&timer->counted, &timer->component, TIMER_COUNTED, PRIORITY_STATISTICS);
    count_queue_init(&timer->counts, &timer->component);
    component_keep(&timer->component, &timer->state, sizeof timer->state);
    return timer;
}
