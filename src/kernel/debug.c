/* The debug log, the breakpoint and the dump. */
#include "kernel/internal.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>

const char *debug_flag_name(enum debug_flag flag) {
    static const char *const names[DEBUG_COUNT] = {
        [DEBUG_EVENT] = "event", [DEBUG_CORE] = "core", [DEBUG_BRANCH] = "branch", [DEBUG_TLB] = "tlb",
        [DEBUG_CACHE] = "cache", [DEBUG_NOC] = "noc",   [DEBUG_DRAM] = "dram",
    };
    return names[flag];
}

struct component_label component_label(const struct component *component) {
    struct component_label label;
    if (component->instance == NO_INSTANCE)
        snprintf(label.text, sizeof label.text, "%s", component->name);
    else
        snprintf(label.text, sizeof label.text, "%s.%d", component->name, component->instance);
    return label;
}

bool component_may_log(const struct component *component) {
    return component->simulation->debug.flags;
}

void component_log(const struct component *component, const char *format, ...) {
    FILE *log = component->simulation->debug.log;
    va_list arguments;
    va_start(arguments, format);
    flockfile(log);
    fprintf(log, "%" PRIu64 ": %s: ", component_now(component), component_label(component).text);
    vfprintf(log, format, arguments);
    fputc('\n', log);
    funlockfile(log);
    va_end(arguments);
}

static void set_flags(struct simulation *simulation, uint32_t flags) {
    for (size_t i = 0; i < simulation->component_count; i++)
        simulation->components[i]->debug_flags = flags;
    for (unsigned i = 0; i < simulation->partitions; i++)
        queue_trace(&simulation->queues[i], flags & 1U << DEBUG_EVENT);
}

/* Returns the tick of the next change. */
static tick_t update_log(struct simulation *simulation, tick_t now) {
    const struct debug_setup *debug = &simulation->debug;
    set_flags(simulation, now >= debug->start && now < debug->end ? debug->flags : 0);
    return now < debug->start ? debug->start : now < debug->end ? debug->end : TICK_NEVER;
}

void simulation_set_debug(struct simulation *simulation, const struct debug_setup *setup) {
    simulation->debug = *setup;
    if (!setup->end)
        simulation->debug.end = TICK_NEVER;
    if (setup->watchdog)
        simulation_set_watchdog(simulation, setup->watchdog, simulation->watchdog.dump);
    update_log(simulation, simulation_now(simulation));
}

tick_t debug_update(struct simulation *simulation) {
    struct debug_setup *debug = &simulation->debug;
    tick_t now = simulation_now(simulation);
    if (debug->on_break && now >= debug->break_at) {
        debug->on_break();
        debug->on_break = NULL;
    }
    return min_u64(debug->flags ? update_log(simulation, now) : TICK_NEVER,
                   debug->on_break ? debug->break_at : TICK_NEVER);
}

static void dump_queue(const struct queue *queue, unsigned partition, FILE *stream) {
    static const char *const priorities[] = {"debug",    "cpu switch", "default",  "checkpoint",
                                             "cpu tick", "statistics", "progress", "exit"};
    size_t count;
    struct event **events = queue_list(queue, &count);
    fprintf(stream, "queue %u at tick %" PRIu64 ": %zu pending\n", partition, queue->clock.now, count);
    for (size_t i = 0; i < count; i++) {
        const struct event *event = events[i];
        fprintf(stream, "  %" PRIu64 ": %s: event %u, payload %u, priority %s%s\n", event->when,
                component_label(event->owner).text, event->kind, event->payload, priorities[event->priority],
                event->state == EVENT_SQUASHED ? ", squashed" : "");
    }
    free(events);
}

void simulation_dump(const struct simulation *simulation, FILE *stream) {
    for (unsigned i = 0; i < simulation->partitions; i++)
        dump_queue(&simulation->queues[i], i, stream);
    for (size_t i = 0; i < simulation->component_count; i++) {
        const struct component *component = simulation->components[i];
        bool busy = component->ops->busy && component->ops->busy(component);
        fprintf(stream, "%s: %s, progress %" PRIu64 "\n", component_label(component).text, busy ? "busy" : "idle",
                component->progress);
        if (component->ops->dump)
            component->ops->dump(component, stream);
    }
}

bool simulation_check(const struct simulation *simulation, struct error *error) {
    for (unsigned i = 0; i < simulation->partitions; i++)
        if (!queue_check(&simulation->queues[i], error))
            return false;
    return true;
}
