/* Steps the nodes of one event queue from one event, in the cycles for which an alarm is set. */
#include "base/memory.h"
#include "noc/node.h"

#include <stdlib.h>

void driver_schedule(struct driver *driver, uint64_t cycle) {
    driver->next_step = cycle;
    event_reschedule(&driver->step, cycle * driver->component.period);
}

void driver_resume(struct driver *driver, uint64_t cycle) {
    uint64_t cycles = driver->talks.cycles | driver->injections.cycles | driver->agenda.cycles;
    unsigned turn = cycle % ALARM_CYCLES;
    driver->next_step = UINT64_MAX;
    if (cycles)
        driver_schedule(driver, cycle + __builtin_ctzll(cycles >> turn | cycles << -turn % ALARM_CYCLES));
}

static ALWAYS_INLINE void ring(struct driver *driver, struct alarm *alarm, uint64_t cycle,
                               void (*step)(struct node *, uint64_t)) {
    uint64_t bit = UINT64_C(1) << cycle % ALARM_CYCLES;
    if (!(alarm->cycles & bit))
        return;
    alarm->cycles &= ~bit;
    uint64_t *words = &alarm->nodes[cycle % ALARM_CYCLES * driver->node_words];
    for (unsigned word = 0; word < driver->node_words; word++) {
        uint64_t nodes = words[word];
        words[word] = 0;
        for (; nodes; nodes &= nodes - 1)
            step(driver->noc->nodes[word * 64 + __builtin_ctzll(nodes)], cycle);
    }
}

void driver_move_flits(struct driver *driver, uint64_t cycle) {
    ring(driver, &driver->injections, cycle, injection_step);
    if (agenda_has(&driver->agenda, cycle))
        mesh_step(driver, cycle);
}

static void fire(struct component *component, struct event *event) {
    (void)event;
    struct driver *driver = (struct driver *)component;
    uint64_t cycle = driver->next_step;
    driver->next_step = 0;
    ring(driver, &driver->talks, cycle, node_talk);
    driver_move_flits(driver, cycle);
    driver_resume(driver, cycle + 1);
}

void driver_grow_pool(struct driver *driver) {
    driver->free_parcel = driver->parcel_count;
    APPEND(driver->parcels, driver->parcel_count, driver->parcel_capacity) = (struct parcel){0};
}

static void destroy(struct component *component) {
    free(((struct driver *)component)->parcels);
}

static void create_agenda(struct driver *driver) {
    size_t room = (size_t)noc_node_count(&driver->noc->config) * DIRECTIONS * driver->noc->port_vcs + 1;
    struct turn *turns = component_allocate(&driver->component, room * ALARM_CYCLES * NEEDS, sizeof *turns);
    for (unsigned cycle = 0; cycle < ALARM_CYCLES; cycle++)
        for (enum lane_need need = 0; need < NEEDS; need++, turns += room)
            driver->agenda.lists[cycle][need] = (struct turn_list){turns, turns};
}

struct driver *driver_create(const struct placement *placement, struct noc *noc) {
    static const struct component_ops ops = {.fire = fire, .destroy = destroy, .per_queue = true};
    struct placement own = *placement;
    own.name = "noc_driver";
    own.instance = (int)placement->partition;
    struct driver *driver = component_create(&own, &ops, sizeof *driver);
    driver->noc = noc;
    driver->next_step = UINT64_MAX;
    driver->node_words = divide_up(noc_node_count(&noc->config), 64);
    driver->talks.nodes = component_allocate(&driver->component, ALARM_CYCLES * driver->node_words, sizeof(uint64_t));
    driver->injections.nodes =
        component_allocate(&driver->component, ALARM_CYCLES * driver->node_words, sizeof(uint64_t));
    create_agenda(driver);
    event_init(&driver->step, &driver->component, 0, PRIORITY_DEFAULT);
    driver_grow_pool(driver); /* index 0, which is never used */
    return driver;
}
