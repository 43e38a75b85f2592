/* The models' latency histograms, with the bounds of their buckets. */
#include "base/memory.h"
#include "dram/stats.h"
#include "run/counters.h"

#include <string.h>

/* Runs of empty buckets become one, and an empty one closes the list. */
static void add_histogram(struct run_result *result, const char *group, const struct stat_counter *row,
                          const uint64_t *counts) {
    bool is_dram = strcmp(group, "dram") == 0;
    struct histogram histogram = {
        .name = text_format("%s.%.*s", group, (int)(strlen(row->name) - strlen("_histogram")), row->name),
        .unit = is_dram ? "DRAM clocks" : "cycles",
        .buckets = allocate(row->length, sizeof(struct bucket))};
    for (size_t i = 0; i < row->length; i++)
        if (counts[i] || (i && counts[i - 1]))
            histogram.buckets[histogram.length++] =
                (struct bucket){is_dram ? dram_bucket_latency(i) : counters_cache_bucket_start(i), counts[i]};
    APPEND(result->histograms, result->histogram_count, result->histogram_capacity) = histogram;
}

static void add_group(void *result, const char *group, const struct stat_table *table, const uint64_t *values) {
    for (const struct stat_counter *row = table->counters; row->name; row++)
        if (row->length > 1 && strstr(row->name, "_histogram") && strcmp(group, "noc") != 0)
            add_histogram(result, group, row, values + row->offset / sizeof *values);
}

void counters_add_histograms(const struct counters *counters, struct run_result *result) {
    if (result->mode == RUN_TIMING)
        counters_visit_totals(counters, add_group, result);
}
