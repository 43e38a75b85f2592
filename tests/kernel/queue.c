/* The queue against a sorted list, under random scheduling from inside events. */
#include "support/mock.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

enum { OWNERS = 3, MAX_EVENTS = 6000, MAX_PENDING = 2 * MAX_EVENTS, POOLED = UINT16_MAX };

struct entry {
    tick_t when;
    unsigned priority, sender;
    uint64_t sequence;
    uint32_t name;
    bool squashed;
};

static struct {
    struct simulation *simulation;
    struct component *owners[OWNERS];
    struct event events[MAX_EVENTS];
    unsigned event_count, spread_bits;
    struct entry list[MAX_PENDING];
    size_t pending;
    uint64_t random, sequence, steps_left, fired;
    tick_t limit;
} model;

static bool is_before(const struct entry *a, const struct entry *b) {
    if (a->when != b->when)
        return a->when < b->when;
    if (a->priority != b->priority)
        return a->priority < b->priority;
    return a->sender != b->sender ? a->sender < b->sender : a->sequence < b->sequence;
}

static void list_add(struct entry entry) {
    size_t i = model.pending++;
    entry.sequence = model.sequence++;
    for (; i && is_before(&entry, &model.list[i - 1]); i--)
        model.list[i] = model.list[i - 1];
    model.list[i] = entry;
}

static struct entry *list_find(uint32_t name) {
    for (size_t i = 0; i < model.pending; i++)
        if (model.list[i].name == name)
            return &model.list[i];
    return NULL;
}

static void list_remove(struct entry *entry) {
    if (entry)
        memmove(entry, entry + 1, (model.list + --model.pending - entry) * sizeof *entry);
}

static uint64_t draw(uint64_t bound) {
    return random_below(&model.random, bound);
}

static void act(tick_t now) {
    uint32_t name = draw(model.event_count);
    struct event *event = &model.events[name];
    tick_t when = now + draw(UINT64_C(1) << draw(model.spread_bits));
    when += draw(2) ? -when % 250 : 0;
    struct entry *entry = list_find(name);
    if (event_is_scheduled(event) != (entry != NULL))
        cr_assert_fail("event %u is wrongly marked", name);
    unsigned choice = draw(10), sender = draw(OWNERS);
    if (choice < 6) {
        list_remove(entry);
        list_add((struct entry){.when = when, .priority = event->priority, .sender = event->owner->id, .name = name});
        (entry ? event_reschedule : event_schedule)(event, when);
    } else if (choice == 6) {
        list_remove(entry);
        event_deschedule(event);
    } else if (choice == 7 && entry) {
        entry->squashed = true;
        event_squash(event);
    } else if (model.pending < model.event_count) {
        name = MAX_EVENTS + model.sequence;
        list_add((struct entry){.when = when + 1, .priority = PRIORITY_DEFAULT, .sender = sender, .name = name});
        message_post(model.owners[sender], event->owner, when + 1, POOLED, name, &(struct packet){.tag = name});
    }
}

static void fire(struct component *component, struct event *event) {
    struct event_queue *queue = component->queue;
    while (model.list[0].squashed)
        list_remove(model.list);
    if (model.list[0].name != event->payload || model.list[0].when != queue->now || queue->now >= model.limit ||
        (event->kind == POOLED && message_packet(event)->tag != event->payload))
        cr_assert_fail("event %u fired at %lu in place of %u", event->payload, queue->now, model.list[0].name);
    list_remove(model.list);
    model.fired++;
    for (unsigned i = draw(5); i && model.steps_left; i--, model.steps_left--) {
        act(queue->now);
        if (queue->horizon != min_u64(model.pending ? model.list[0].when : TICK_NEVER, model.limit))
            cr_assert_fail("the horizon is not exact");
        queue_advance_in_place(queue, queue->now + draw(300));
    }
}

static void run_model(uint64_t seed, unsigned events, unsigned spread_bits) {
    static const struct component_ops ops = {.fire = fire};
    memset(&model, 0, sizeof model);
    model.simulation = mock_simulation();
    model.random = seed;
    model.event_count = events;
    model.spread_bits = spread_bits;
    model.steps_left = 20000;
    struct placement placement = mock_placement(model.simulation, "owner");
    for (unsigned i = 0; i < OWNERS; i++)
        model.owners[i] = component_create(&placement, &ops, sizeof(struct component));
    for (unsigned i = 0; i < events; i++) {
        event_init(&model.events[i], model.owners[draw(OWNERS)], 0, draw(PRIORITY_EXIT + 1));
        model.events[i].payload = i;
    }
    struct error error;
    for (unsigned runs = 0; model.steps_left || model.pending; runs++) {
        tick_t now = simulation_now(model.simulation);
        for (unsigned i = runs ? 1 : events; i && model.steps_left; i--, model.steps_left--)
            act(now);
        model.limit = model.steps_left ? now + (UINT64_C(1) << draw(spread_bits + 4)) : TICK_NEVER;
        if (simulation_run(model.simulation, model.limit, &error) == STOP_FAILED ||
            (runs % 64 == 0 && !simulation_check(model.simulation, &error)))
            cr_assert_fail("%s", error.message);
        while (model.pending && model.list[0].squashed && model.list[0].when < model.limit)
            list_remove(model.list);
        if (model.pending && model.list[0].when < model.limit)
            cr_assert_fail("event %u did not fire", model.list[0].name);
    }
    cr_assert_gt(model.fired, 1000);
    simulation_destroy(model.simulation);
}

Test(queue, fires_as_a_sorted_list_would) {
    const unsigned sizes[] = {2, 12, 24, 300, MAX_EVENTS}, spreads[] = {3, 14, 21, 40};
    for (size_t i = 0; i < COUNT_OF(sizes) * COUNT_OF(spreads); i++)
        run_model(i, sizes[i / COUNT_OF(spreads)], spreads[i % COUNT_OF(spreads)]);
}
