#include "machine/series.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

struct sampler sampler_create(struct series *series, const struct machine *machine, const struct counters *layout) {
    if (!series->interval)
        return (struct sampler){.series = series};
    counters_add_stats(layout, false, &series->names);
    return (struct sampler){series, machine, counters_copy(layout)};
}

void sampler_free(struct sampler *sampler) {
    counters_free(sampler->stretch);
}

static void note_all(struct sampler *sampler, enum window_edge edge, tick_t now) {
    for (unsigned window = 0; window <= sampler->machine->core_count; window++)
        counters_note(sampler->stretch, sampler->machine, window, edge, now);
}

void sampler_begin(struct sampler *sampler, tick_t now) {
    if (!sampler->stretch)
        return;
    memset(sampler->stretch->values, 0, sampler->stretch->value_count * sizeof(uint64_t));
    note_all(sampler, WINDOW_OPENS, now);
}

static void make_room(struct series *series, size_t rows) {
    series->values = reserve(series->values, &series->capacity, rows, series->names.count * sizeof *series->values);
}

static void add_row(struct sampler *sampler) {
    struct series *series = sampler->series;
    struct stat_list stats = {0};
    counters_add_stats(sampler->stretch, false, &stats);
    make_room(series, series->count + 1);
    double *row = series->values + series->count++ * series->names.count;
    for (size_t i = 0; i < series->names.count; i++)
        row[i] = stats.values[i].value;
    stat_list_free(&stats);
}

bool sampler_take(struct sampler *sampler, tick_t now) {
    note_all(sampler, WINDOW_CLOSES, now);
    add_row(sampler);
    sampler_begin(sampler, now);
    return sampler->series->count < SERIES_MAX_SAMPLES - 1;
}

void sampler_end(struct sampler *sampler, tick_t now, struct warnings *warnings) {
    if (!sampler->stretch)
        return;
    note_all(sampler, WINDOW_CLOSES, now);
    if (!counters_saw_work(sampler->stretch))
        return;
    add_row(sampler);
    if (sampler->series->count == SERIES_MAX_SAMPLES)
        warnings_add(warnings, "the series has room for %d samples, so its last covers all the rest; raise --interval",
                     SERIES_MAX_SAMPLES);
}

void sampler_checkpoint(struct sampler *sampler, struct snapshot *snapshot) {
    struct series *series = sampler->series;
    if (!sampler->stretch)
        return;
    size_t row_bytes = series->names.count * sizeof *series->values;
    snapshot_bytes(snapshot, sampler->stretch->values, sampler->stretch->value_count * sizeof(uint64_t));
    snapshot_count(snapshot, &series->count, row_bytes);
    make_room(series, series->count + 1);
    snapshot_bytes(snapshot, series->values, series->count * row_bytes);
}
