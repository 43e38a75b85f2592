#include "run/cold_start.h"

#include "cache/cache.h"
#include "config/plan.h"
#include "run/history.h"

#include <math.h>
#include <string.h>

#define WARNING "never filled before counting began: "

/* Fewer than these move a cache's misses by under a tenth, or the CPI by under about 0.02. */
static const double LEAST_SHARE_OF_MISSES = 0.1, LEAST_PER_INSTRUCTION = 1e-4;

bool is_unfilled_warning(const char *message) {
    return strncmp(message, WARNING, strlen(WARNING)) == 0;
}

static unsigned number_of(const struct hierarchy *hierarchy, const char *name) {
    unsigned cache = 0;
    while (strcmp(hierarchy->names[cache], name) != 0)
        cache++;
    return cache;
}

void cold_start_note(struct attempt *attempt, unsigned window, enum window_edge edge) {
    const struct machine *machine = &attempt->machine;
    const struct tile_plan *tile =
        window < machine->core_count ? plan_tile(machine->plan, attempt->seat + window) : &machine->plan->common;
    uint64_t *fills = counters_first_fills(attempt->result->counters, window);
    for (size_t i = 0; i < machine->cache_count; i++) {
        const struct component *part = cache_component(machine->caches[i]);
        if (machine_core_of(machine, part) != window)
            continue;
        unsigned cache = number_of(&machine->plan->hierarchy, part->name);
        double lines = ratio((double)tile->caches[cache].size, (double)tile->caches[cache].line);
        uint64_t filled = (uint64_t)round(lines * cache_filled_share(machine->caches[i]));
        fills[cache] += edge == WINDOW_OPENS ? -filled : filled;
    }
}

/* These formats do not say what ran before them, but are made to hold a slice from the middle of a long program. */
static bool is_slice_by_custom(const struct trace_info *info) {
    static const char *const origins[] = {"champsim", "champsim-cloudsuite", "cvp1", "cbp2025"};
    for (size_t i = 0; i < COUNT_OF(origins); i++)
        if (strcmp(info->origin, origins[i]) == 0)
            return true;
    return false;
}

/* The instructions that ran before an input's first simulated one; each brought in about a line at most. */
static uint64_t unseen_instructions(const struct trace_source *source) {
    struct trace_ending ending = trace_ending(source);
    return ending.only_regions || is_slice_by_custom(&source->info) ? UINT32_MAX : min_u64(ending.skipped, UINT32_MAX);
}

void cold_start_settle(struct attempt *attempt) {
    const struct machine *machine = &attempt->machine;
    uint64_t unseen_by_all = 0;
    for (size_t input = 0; input < attempt->request->input_count; input++)
        unseen_by_all += unseen_instructions(history_seen(attempt, input));
    for (unsigned window = 0; window <= machine->core_count; window++) {
        uint64_t *fills = counters_first_fills(attempt->result->counters, window);
        uint64_t unseen = window < machine->core_count
                              ? unseen_instructions(history_seen(attempt, machine->inputs[window]))
                              : unseen_by_all;
        for (unsigned cache = 0; cache < MAX_CACHES; cache++)
            fills[cache] = fills[cache] > INT64_MAX ? 0 : min_u64(fills[cache], unseen);
    }
}

static double cache_stat(const struct run_result *result, const char *cache, const char *name) {
    char full[2 * CACHE_NAME_MAX];
    snprintf(full, sizeof full, "%s.%s", cache, name);
    const struct stat_value *stat = stat_list_find(&result->stats, full);
    return stat ? stat->value : 0;
}

void cold_start_warn(struct run_result *result) {
    const struct counters *counters = result->counters;
    char list[MAX_CACHES * (CACHE_NAME_MAX + 16)] = "";
    for (unsigned cache = 0; cache < counters->hierarchy.count; cache++) {
        const char *name = counters->hierarchy.names[cache];
        double fills = 0;
        for (unsigned window = 0; window <= counters->core_count; window++)
            fills += (double)counters_first_fills(counters, window)[cache];
        double misses = cache_stat(result, name, "misses"), doubtful = fmin(fills, misses);
        size_t length = strlen(list);
        if (doubtful > LEAST_SHARE_OF_MISSES * misses &&
            doubtful > LEAST_PER_INSTRUCTION * (double)counters_instructions(counters))
            snprintf(list + length, sizeof list - length, "%s%s (%.0f%%)", length ? ", " : "", name,
                     100 * doubtful / misses);
    }
    if (*list)
        warnings_add(&result->warnings,
                     WARNING "%s; up to that share of the misses may be there only because the run starts in the "
                             "middle of the program; raise %s, which --warmup-mode cache makes cheap",
                     list, result->weighted_regions ? "--region-warmup" : "--warmup");
}
