/* A copy of all of a machine's counters as one array, with what is needed to name them. It outlives the simulation.
 *
 * Counters are measured over windows: one for each core with its private parts, and one for the shared parts. A window
 * opens by subtracting the live counters from the array and closes by adding them. The array ends with each window's
 * instructions and ticks, so that sums and differences of whole arrays are meaningful too. */
#pragma once

#include "run/run.h"

struct counter_group {
    char name[64];
    int instance;
    unsigned window;
    size_t table;  /* in `tables` */
    size_t offset; /* in `values` */
};

struct counters {
    struct stat_table *tables; /* distinct, and with names of their own */
    size_t table_count, table_capacity;
    struct counter_group *groups; /* as in the simulation */
    size_t group_count;
    unsigned core_count;       /* also the number of the shared window */
    uint64_t ticks_per_second; /* 0 in cache-only mode */
    uint64_t *values;
    size_t value_count;
};

enum window_edge { WINDOW_OPENS, WINDOW_CLOSES };

/* All zero. */
struct counters *counters_create(const struct machine *machine);
struct counters *counters_copy(const struct counters *counters);
void counters_free(struct counters *counters);
bool counters_match(const struct counters *first, const struct counters *second);

/* Settles the window's parts and notes their counters. A core's window touches nothing outside its partition. */
void counters_note(struct counters *counters, const struct machine *machine, unsigned window, enum window_edge edge,
                   tick_t now);
/* Of the cores' windows together. */
uint64_t counters_instructions(const struct counters *counters);
/* Whether they hold any instruction, load or store. */
bool counters_saw_work(const struct counters *counters);

/* The totals, then each instance of a part that has several. */
void counters_add_stats(const struct counters *counters, bool instances_too, struct stat_list *stats);

typedef void counters_visitor(void *context, const char *group, const struct stat_table *table, const uint64_t *values);
/* Shows each group's sum over its instances. */
void counters_visit_totals(const struct counters *counters, counters_visitor *visit, void *context);
uint64_t counters_cache_bucket_start(size_t bucket);
/* The latency histograms of the caches and of DRAM. */
void counters_add_histograms(const struct counters *counters, struct run_result *result);

/* The statistics that no model defines. The table ends with a null name. */
extern const struct machine_stat { const char *name, *unit, *meaning; } machine_stats[];
