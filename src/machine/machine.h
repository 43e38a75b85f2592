/* A wired machine, as a run's observers see it. */
#pragma once

#include "kernel/simulation.h"
#include "trace/source.h"

enum { MACHINE_MAX_CORES = 64 };

struct core;

struct machine {
    const struct machine_plan *plan;
    struct simulation *simulation;
    unsigned core_count; /* those that have something to run */
    /* NULL in cache-only mode, and for requests that go straight to DRAM. */
    struct core *cores[MACHINE_MAX_CORES];
    struct trace_source *sources[MACHINE_MAX_CORES];
    /* Which of the run's inputs each core runs; the threads of one program share an input. */
    unsigned inputs[MACHINE_MAX_CORES];
    /* Every cache and slice, for probes. A component's `name` and `instance` say which it is. */
    struct component **caches;
    size_t cache_count, cache_capacity;
    struct component **controllers;
    size_t controller_count, controller_capacity;
    struct component **network; /* its routers; none if the parts are wired directly */
    size_t network_count, network_capacity;
};
