/* A run's costs by instruction, source line, function, data object and call path. Each code view sums to the run's own
 * totals. The profile owns all that it points at. */
#pragma once

#include "config/plan.h"
#include "cpu/retirement.h"
#include "kernel/probe.h"
#include "run/run.h"

enum cost {
    COST_INSTRUCTIONS,
    COST_LOADS,
    COST_STORES,
    COST_LOAD_CYCLES, /* from issue to result, summed over the loads */
    COST_MISPREDICTIONS,
    COST_STALLS, /* cycles by enum stall */
    COST_CYCLES = COST_STALLS + STALL_COUNT,
    COST_MISSES, /* see cost_of_misses */
    COST_COUNT = COST_MISSES + MAX_CACHES * MISS_CLASS_COUNT,
};

/* MISS_UNCLASSIFIED stands for all of the cache's misses. */
static inline unsigned cost_of_misses(unsigned cache, enum miss_class kind) {
    return COST_MISSES + cache * MISS_CLASS_COUNT + kind;
}

struct costs {
    uint64_t of[COST_COUNT];
};

static inline void costs_add(struct costs *sum, const struct costs *part) {
    for (unsigned cost = 0; cost < COST_COUNT; cost++)
        sum->of[cost] += part->of[cost];
}

/* Names are "" where they are unknown. */
struct location {
    const char *name; /* of the function or object; without symbols, the function's address */
    const char *module, *file;
    const char *function_file; /* where the function starts; `file` differs in inlined code. NULL for data. */
    uint64_t pc;
    uint32_t line, input;
};

struct profile_row {
    struct location at;
    const struct costs *costs; /* shared with its instruction's row, if that is all there is to it */
};

struct profile_rows {
    struct profile_row *items;
    size_t count, capacity;
};

enum { NO_CALLER = UINT32_MAX };

/* One function reached by one chain of calls. Callers come before their callees. */
struct call_path {
    uint32_t caller;
    struct location site, callee;
    uint64_t calls;
    struct costs self, inclusive; /* zero for a recursive call, whose costs stay with the outermost one */
};

struct profile {
    char *cost_names[COST_COUNT]; /* "cycles.dram", "l2.misses.conflict"; NULL for one that this machine lacks */
    unsigned cache_count;
    struct costs total;
    /* Most cycles first. Without a line table, each instruction is a line. Data rows hold the misses, and
     * the cycles lost beyond the first cache, to translation and to the store buffer. */
    struct profile_rows instructions, lines, functions, data;
    struct call_path *paths; /* only if asked for */
    size_t path_count;
    void **owned; /* names and costs */
    size_t owned_count, owned_capacity;
};

/* Turns on the miss classes that a profile shows. The configuration must be checked before, and again after. */
void profile_prepare_machine(struct machine_config *config);

struct profiler;

enum profile_flag {
    PROFILE_CALL_PATHS = 1 << 0,
    PROFILE_IF_POSSIBLE = 1 << 1, /* a run with no core leaves the profile empty, and does not fail */
};

/* Fills the zeroed profile when the observed run finishes. */
struct profiler *profiler_create(struct profile *profile, unsigned flags);
struct run_observer *profiler_observer(struct profiler *profiler);
void profiler_destroy(struct profiler *profiler);

void profile_free(struct profile *profile);
