/* Ends a run in which components hold work and get none of it done. */
#include "kernel/internal.h"

#include <inttypes.h>

enum { MOST_EVENTS_IN_A_TICK = 1 << 22 };

void simulation_set_watchdog(struct simulation *simulation, tick_t interval, FILE *dump) {
    tick_t now = simulation_now(simulation);
    simulation->watchdog =
        (struct watchdog){.interval = interval, .dump = dump, .next_check = now + min_u64(interval, TICK_NEVER - now)};
}

static const struct component *first_busy(const struct simulation *simulation) {
    for (size_t i = 0; i < simulation->component_count; i++) {
        const struct component *component = simulation->components[i];
        if (component->ops->busy && component->ops->busy(component))
            return component;
    }
    return NULL;
}

bool simulation_is_busy(const struct simulation *simulation) {
    return first_busy(simulation) != NULL;
}

static bool report_stuck(const struct simulation *simulation, const struct component *busy, const char *symptom,
                         struct error *error) {
    if (simulation->watchdog.dump)
        simulation_dump(simulation, simulation->watchdog.dump);
    return error_set(error, "the simulation is stuck at tick %" PRIu64 ": %s has unfinished work, but %s",
                     simulation_now(simulation), component_label(busy).text, symptom);
}

tick_t watchdog_next_check(const struct simulation *simulation) {
    return simulation->watchdog.interval ? simulation->watchdog.next_check : TICK_NEVER;
}

bool watchdog_check(struct simulation *simulation, struct error *error) {
    struct watchdog *watchdog = &simulation->watchdog;
    tick_t now = simulation_now(simulation);
    if (now < watchdog_next_check(simulation))
        return true;
    uint64_t progress = 0;
    for (size_t i = 0; i < simulation->component_count; i++)
        progress += simulation->components[i]->progress;
    const struct component *busy = first_busy(simulation);
    if (busy && watchdog->was_busy && progress == watchdog->progress)
        return report_stuck(simulation, busy, "nothing has made progress since the watchdog's last check", error);
    watchdog->progress = progress;
    watchdog->was_busy = busy != NULL;
    /* An idle stretch needs no checks, however long it is. */
    tick_t from =
        busy ? now : max_u64(now, min_u64(simulation_next_event(simulation), simulation_exit_tick(simulation)));
    watchdog->next_check = from + min_u64(watchdog->interval, TICK_NEVER - from);
    return true;
}

bool watchdog_check_idle(struct simulation *simulation, struct error *error) {
    const struct component *busy = simulation->watchdog.interval ? first_busy(simulation) : NULL;
    return !busy || report_stuck(simulation, busy, "no event is left", error);
}

void watchdog_check_tick(struct component *component, uint64_t events) {
    if (events < MOST_EVENTS_IN_A_TICK || !component->simulation->watchdog.interval)
        return;
    struct error error;
    error_set(&error, "the simulation is stuck at tick %" PRIu64 ": events keep firing at %s, but time has stopped",
              component_now(component), component_label(component).text);
    component_fail(component, &error);
    queue_of(component->queue)->frozen = true;
}

void watchdog_explain_failure(const struct simulation *simulation, const struct queue *failed) {
    if (failed->frozen && simulation->watchdog.dump)
        simulation_dump(simulation, simulation->watchdog.dump);
}
