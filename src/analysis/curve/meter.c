#include "analysis/curve/meter.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool is_asked_for(const struct curve_options *options, uint64_t sets, unsigned ways) {
    uint64_t size = sets * ways * options->line;
    return (options->ways >> (ways - 1) & 1) && size >= options->min_size && size <= options->max_size &&
           sets * ways <= CURVE_MAX_SET_LINES;
}

struct meter *meter_create(const struct curve_options *options) {
    struct meter *meter = allocate(1, sizeof *meter);
    meter->options = options;
    distances_init(&meter->distances, options->sampled ? options->sample_lines : 0, options->max_size / options->line);
    for (uint64_t sets = 1; sets <= CURVE_MAX_SET_LINES; sets *= 2) {
        unsigned ways = CURVE_MAX_WAYS;
        while (ways && !is_asked_for(options, sets, ways))
            ways--;
        if (ways)
            set_stacks_init(&meter->divisions[meter->division_count++], sets, ways);
    }
    return meter;
}

void meter_destroy(struct meter *meter) {
    distances_free(&meter->distances);
    windows_free(&meter->windows);
    for (unsigned i = 0; i < meter->division_count; i++)
        set_stacks_free(&meter->divisions[i]);
    free(meter);
}

void meter_flush(struct meter *meter) {
    size_t count = meter->waiting;
    meter->waiting = 0;
    meter->overflowed = meter->overflowed || !distances_pass(&meter->distances, meter->references, count);
    struct set_reference going_on[REFERENCES_MAX];
    for (size_t i = 0; i < count; i++) {
        const struct reference *reference = &meter->references[i];
        going_on[i] =
            (struct set_reference){reference->number, reference->line % CURVE_MAX_SET_LINES, reference->joins};
    }
    for (unsigned i = 0; i < meter->division_count && count; i++)
        count = set_stacks_pass(&meter->divisions[i], going_on, count);
}

void meter_clear_counts(struct meter *meter) {
    distances_clear_counts(&meter->distances);
    for (unsigned i = 0; i < meter->division_count; i++)
        memset(meter->divisions[i].by_depth, 0, sizeof meter->divisions[i].by_depth);
}

static void read_set_associative(const struct meter *meter, struct curve *curve) {
    for (unsigned ways = 1; ways <= CURVE_MAX_WAYS; ways++)
        for (const struct set_stacks *stacks = meter->divisions; stacks < meter->divisions + meter->division_count;
             stacks++)
            if (is_asked_for(meter->options, stacks->sets, ways))
                APPEND(curve->points, curve->point_count, curve->point_capacity) = (struct curve_point){
                    stacks->sets * ways * meter->options->line, ways, set_stacks_misses(stacks, ways), 0};
}

/* The next size, in lines, when each doubling is cut into equal steps. */
static uint64_t next_size(uint64_t lines, unsigned steps) {
    uint64_t base = UINT64_C(1) << log2_floor(lines);
    return base + divide_up(((lines - base) * steps / base + 1) * base, steps);
}

static void read_fully_associative(const struct meter *meter, struct curve *curve) {
    const struct curve_options *options = meter->options;
    const struct distances *distances = &meter->distances;
    uint64_t first = max_u64(divide_up(options->min_size, options->line), 1), previous = 0;
    uint64_t last = options->max_size / options->line;
    for (uint64_t lines = first; lines <= last;) {
        uint64_t misses = distances_misses(distances, lines);
        if (options->steps || misses != previous || lines == first || lines == last)
            APPEND(curve->points, curve->point_count, curve->point_capacity) = (struct curve_point){
                lines * options->line, FULLY_ASSOCIATIVE, misses, distances_error(distances, lines)};
        previous = misses;
        bool one_by_one = !options->steps && lines < distances->capacity && distances_are_exact(distances, lines + 1);
        uint64_t next = one_by_one ? lines + 1 : next_size(lines, options->steps ? options->steps : 32);
        lines = lines < last ? min_u64(next, last) : last + 1;
    }
}

static void read_reuse(const struct distances *distances, struct curve *curve) {
    uint64_t farther = curve->accesses;
    curve->first_uses = distances_misses(distances, UINT64_MAX);
    for (unsigned bucket = 0; farther > curve->first_uses && bucket < REUSE_BUCKETS; bucket++) {
        uint64_t beyond = distances_misses(distances, UINT64_C(1) << bucket);
        curve->reuse[curve->reuse_count++] = farther - beyond;
        farther = beyond;
    }
}

void meter_read(struct meter *meter, struct curve *curve) {
    struct distances *distances = &meter->distances;
    if (curve->units) {
        const struct window_series *series = windows_finish(&meter->windows, distances);
        curve->window_length = meter->windows.length;
        curve->window_count = series->count;
        curve->windows = allocate(series->count, sizeof *curve->windows);
        memcpy(curve->windows, series->items, series->count * sizeof *curve->windows);
    }
    distances_finish(distances);
    curve->sample_rate = distances_are_exact(distances, UINT64_MAX) ? 1 : ldexp(1, -(int)distances->sample->halvings);
    read_set_associative(meter, curve);
    read_fully_associative(meter, curve);
    read_reuse(distances, curve);
}
