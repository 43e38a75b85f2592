#include "run/series.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_FITTED_INTERVAL = 1000, MOST_HELD = 160, LOOKS_PER_DOUBLING = 8 };

static size_t row_bytes_of(const struct counters *counters) {
    return counters->value_count * sizeof *counters->values;
}

struct sampler sampler_create(struct series *series, const struct machine *machine, const struct counters *layout) {
    if (!series->interval)
        return (struct sampler){.series = series};
    counters_add_stats(layout, false, &series->names);
    struct sampler sampler = {series, machine, .stretch = counters_copy(layout)};
    if (series->interval == INTERVAL_FITTED) {
        series->interval = FIRST_FITTED_INTERVAL;
        sampler.held = allocate(MOST_HELD, row_bytes_of(layout));
    }
    return sampler;
}

void sampler_free(struct sampler *sampler) {
    counters_free(sampler->stretch);
    free(sampler->held);
}

static void note_all(struct sampler *sampler, enum window_edge edge, tick_t now) {
    for (unsigned window = 0; window <= sampler->machine->core_count; window++)
        counters_note(sampler->stretch, sampler->machine, window, edge, now);
    for (unsigned core = 0; core < sampler->machine->core_count; core++)
        counters_note_requests(sampler->stretch, sampler->machine, core, edge);
}

void sampler_begin(struct sampler *sampler, tick_t now) {
    if (!sampler->stretch)
        return;
    memset(sampler->stretch->values, 0, row_bytes_of(sampler->stretch));
    note_all(sampler, WINDOW_OPENS, now);
    sampler->began = now;
}

/* Finding the very cycle at which many idle cores reach a count takes a look at each of them in nearly every cycle. A
 * fitted interval need not be exact, so its looks thin out as a stretch grows, and it may run an eighth longer. */
tick_t sampler_next_edge(const struct sampler *sampler, tick_t edge, tick_t period) {
    if (!sampler->held || sampler->machine->core_count < 2)
        return edge;
    uint64_t first = sampler->began / period, cycles = edge / period - first;
    uint64_t step = UINT64_C(1) << log2_floor(max_u64(cycles / LOOKS_PER_DOUBLING, 1));
    return (first + divide_up(cycles, step) * step) * period;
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

static void hold(struct sampler *sampler) {
    size_t width = sampler->stretch->value_count;
    uint64_t *held = sampler->held;
    memcpy(held + sampler->held_count++ * width, sampler->stretch->values, row_bytes_of(sampler->stretch));
    if (sampler->held_count < MOST_HELD)
        return;
    sampler->held_count /= 2;
    sampler->series->interval *= 2;
    for (size_t row = 0; row < sampler->held_count; row++)
        for (size_t i = 0; i < width; i++)
            held[row * width + i] = held[2 * row * width + i] + held[(2 * row + 1) * width + i];
}

static void close_stretch(struct sampler *sampler) {
    (sampler->held ? hold : add_row)(sampler);
}

bool sampler_take(struct sampler *sampler, tick_t now) {
    note_all(sampler, WINDOW_CLOSES, now);
    close_stretch(sampler);
    sampler_begin(sampler, now);
    return sampler->series->count < SERIES_MAX_SAMPLES - 1;
}

void sampler_end(struct sampler *sampler, tick_t now, struct warnings *warnings) {
    if (!sampler->stretch)
        return;
    note_all(sampler, WINDOW_CLOSES, now);
    if (counters_saw_work(sampler->stretch))
        close_stretch(sampler);
    for (size_t row = 0; row < sampler->held_count; row++) {
        memcpy(sampler->stretch->values, sampler->held + row * sampler->stretch->value_count,
               row_bytes_of(sampler->stretch));
        add_row(sampler);
    }
    if (sampler->series->count == SERIES_MAX_SAMPLES)
        warnings_add(warnings, "the series has room for %d samples, so its last covers all the rest; raise --interval",
                     SERIES_MAX_SAMPLES);
}

void sampler_checkpoint(struct sampler *sampler, struct snapshot *snapshot) {
    struct series *series = sampler->series;
    if (!sampler->stretch)
        return;
    size_t row_bytes = series->names.count * sizeof *series->values;
    snapshot_bytes(snapshot, sampler->stretch->values, row_bytes_of(sampler->stretch));
    snapshot_count(snapshot, &series->count, row_bytes);
    make_room(series, series->count + 1);
    snapshot_bytes(snapshot, series->values, series->count * row_bytes);
    if (!sampler->held)
        return;
    snapshot_bytes(snapshot, &sampler->began, sizeof sampler->began);
    snapshot_bytes(snapshot, &series->interval, sizeof series->interval);
    snapshot_count(snapshot, &sampler->held_count, row_bytes_of(sampler->stretch));
    sampler->held_count %= MOST_HELD;
    snapshot_bytes(snapshot, sampler->held, sampler->held_count * row_bytes_of(sampler->stretch));
}
