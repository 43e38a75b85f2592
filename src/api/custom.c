#include "api/custom.h"

#include "base/memory.h"
#include "policy/plugin_file.h"
#include "policy/policy.h"

#include <string.h>

/* Some 53 days: no run gets there, and no sum of two overflows. */
static const uint64_t LONGEST_DELAY = UINT64_C(1) << 62;

struct strata_component {
    struct component component;
    struct custom_part part;
    uint64_t *counters;
};

bool custom_parts_add(struct custom_parts *parts, struct custom_part part, struct error *error) {
    const struct strata_component_definition *definition = part.definition;
    if (!plugin_check_version(definition->version, error) || !plugin_check_name("it", definition->name, error) ||
        !plugin_check_counters(definition->counters, error))
        return error_prefix(error, "a custom component");
    if (!definition->start || !definition->fire)
        return error_set(error, "the component %s lacks a hook; give it both start and fire", definition->name);
    APPEND(parts->items, parts->count, parts->capacity) = part;
    return true;
}

static void startup(struct component *component) {
    struct strata_component *custom = (struct strata_component *)component;
    custom->part.definition->start(custom, custom->part.user);
}

static void fire(struct component *component, struct event *event) {
    struct strata_component *custom = (struct strata_component *)component;
    custom->part.definition->fire(custom, event->payload, custom->part.user);
}

static bool name_is_taken(const struct simulation *simulation, const char *name) {
    size_t count;
    const struct stat_group *groups = simulation_stat_groups(simulation, &count);
    for (size_t i = 0; i < count; i++)
        if (strcmp(groups[i].name, name) == 0)
            return true;
    return false;
}

static bool attach(void *context, const struct machine *machine, struct error *error) {
    static const struct component_ops ops = {.fire = fire, .startup = startup};
    const struct custom_parts *parts = context;
    if (!machine->cores[0])
        return error_set(error, "a custom component needs cores, and this trace goes straight to DRAM; leave it out");
    for (const struct custom_part *part = parts->items; part < parts->items + parts->count; part++) {
        const char *name = part->definition->name;
        if (name_is_taken(machine->simulation, name))
            return error_set(error, "the machine already has a part named %s; rename the custom component", name);
        struct placement placement = {.simulation = machine->simulation, .name = name, .instance = NO_INSTANCE};
        struct strata_component *custom = component_create(&placement, &ops, sizeof *custom);
        custom->part = *part;
        custom->counters = policy_add_counters(part->definition->counters, &custom->component, name);
    }
    return true;
}

struct run_observer custom_parts_observer(struct custom_parts *parts) {
    return (struct run_observer){.context = parts, .attach = attach};
}

void strata_schedule(struct strata_component *component, uint64_t delay, uint32_t tag) {
    struct component *own = &component->component;
    tick_t when = component_now(own) + component_ticks_from_picoseconds(own, min_u64(delay, LONGEST_DELAY));
    message_post(own, own, when, 0, tag, NULL);
}

uint64_t strata_now(const struct strata_component *component) {
    const struct component *own = &component->component;
    return (uint64_t)((unsigned __int128)component_now(own) * 1000000000000 /
                      simulation_ticks_per_second(own->simulation));
}

uint64_t *strata_counters(struct strata_component *component) {
    return component->counters;
}
