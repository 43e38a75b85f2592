/* A wired machine, as a run's observers see it. simulation_components lists all of its parts. */
#pragma once

#include "config/config.h"
#include "kernel/simulation.h"
#include "trace/source.h"

struct machine {
    const struct machine_plan *plan;
    struct simulation *simulation;
    unsigned tile_count; /* places for a core */
    unsigned core_count; /* those that have something to run */
    /* NULL in cache-only mode, and for requests that go straight to DRAM. */
    struct core *cores[MACHINE_MAX_CORES];
    struct trace_source *sources[MACHINE_MAX_CORES];
    /* Which of the run's inputs each core runs; the threads of one program share an input. */
    unsigned inputs[MACHINE_MAX_CORES];
    /* Every cache and slice. Each comes before those below it. */
    struct cache **caches;
    size_t cache_count, cache_capacity;
    struct dram **controllers;
    size_t controller_count;
    struct request_feeder *feeder; /* only for requests that go straight to DRAM */
    struct cache_only *driver;     /* only in cache-only mode */
    tick_t quantum;
    uint8_t *owners; /* for machine_core_of, by component id */
    size_t owner_count, owner_capacity;
};

/* The core that a part is private to, or `core_count` for a shared part. */
static inline unsigned machine_core_of(const struct machine *machine, const struct component *part) {
    return part->id < machine->owner_count ? machine->owners[part->id] : machine->core_count;
}
