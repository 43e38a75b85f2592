/* A set of components and the event queues that drive them. */
#pragma once

#include "kernel/component.h"

struct simulation *simulation_create(uint64_t ticks_per_second, unsigned partitions);
void simulation_destroy(struct simulation *simulation);

/* Calls every component's init, then its startup. */
void simulation_start(struct simulation *simulation);

enum stop_reason { STOP_EXIT, STOP_LIMIT, STOP_IDLE, STOP_FAILED };

/* Fires events before `limit`, until a component asks to exit or fails, or no event is left. */
enum stop_reason simulation_run(struct simulation *simulation, tick_t limit, struct error *error);
/* Makes simulation_run return STOP_EXIT, at a point that does not depend on the partitions. */
void simulation_exit(struct component *component);
void simulation_finish(struct simulation *simulation);
tick_t simulation_now(const struct simulation *simulation);

struct stat_group {
    struct component *owner;
    char name[64];
    const struct stat_table *table;
    void *counters;
};

/* In the order they were added. */
const struct stat_group *simulation_stat_groups(const struct simulation *simulation, size_t *count);
