#include "analysis/curve/distances.h"

#include "base/memory.h"
#include "base/random.h"

#include <stdlib.h>
#include <string.h>

void distances_init(struct distances *distances, uint32_t limit, uint64_t most_lines) {
    *distances = (struct distances){.fine_bits = log2_floor(round_up_to_power_of_two(most_lines))};
    stack_init(&distances->stack, limit);
    if (limit) {
        distances->sample = allocate(1, sizeof *distances->sample);
        sample_init(distances->sample, limit);
    }
}

void distances_free(struct distances *distances) {
    stack_free(&distances->stack);
    if (distances->sample)
        sample_free(distances->sample);
    free(distances->sample);
    free(distances->by_distance);
}

static uint64_t place_of(unsigned fine_bits, uint64_t distance) {
    return distance >> fine_bits ? (UINT64_C(1) << fine_bits) + log2_floor(distance >> fine_bits) : distance;
}

/* Stands for a line that the stack may forget. No two lines of one aligned span of 2^32 have the same. */
static uint32_t lasting_number(uint64_t line) {
    return max_u64((uint32_t)(line + mix64(~line >> 32)), 1);
}

bool distances_pass(struct distances *distances, struct reference *references, size_t count) {
    struct stack *stack = &distances->stack;
    /* No line can be this deep, so absent lines are tallied here. */
    unsigned fine_bits = distances->fine_bits;
    size_t beyond = place_of(fine_bits, stack->count + count) + 1, known = distances->capacity;
    distances->by_distance = reserve(distances->by_distance, &distances->capacity, beyond + 1, sizeof(uint64_t));
    memset(distances->by_distance + known, 0, (distances->capacity - known) * sizeof(uint64_t));
    uint64_t displaced = distances->by_distance[beyond];
    uint32_t depths[REFERENCES_MAX], deepest = 0;
    stack_use(stack, references, count, depths);
    for (size_t i = 0; i < count; i++)
        count_at_depth(distances->by_distance, min_u64(place_of(fine_bits, depths[i]), beyond), references[i].joins,
                       &deepest);
    distances->absent += distances->by_distance[beyond] - displaced;
    distances->by_distance[beyond] = displaced;
    if (distances->sample) {
        sample_pass(distances->sample, references, count);
        for (size_t i = 0; i < count; i++)
            references[i].number = lasting_number(references[i].line);
    }
    return stack->count <= STACK_MAX_LINES;
}

void distances_clear_counts(struct distances *distances) {
    for (size_t distance = 0; distance < distances->capacity; distance++)
        distances->by_distance[distance] = 0;
    distances->absent = 0;
    if (distances->sample)
        memset(distances->sample->counts, 0, sizeof distances->sample->counts);
}

void distances_set_mark(struct distances *distances, unsigned mark) {
    distances->stack.marks[mark] = distances->stack.now;
    if (distances->sample)
        distances->sample->stack.marks[mark] = distances->sample->stack.now;
}

uint64_t distances_lines_since(const struct distances *distances, unsigned mark) {
    uint64_t lines = stack_lines_since(&distances->stack, mark);
    if (distances_are_exact(distances, lines + 1))
        return lines;
    const struct sample *sample = distances->sample;
    return max_u64(lines, (uint64_t)stack_lines_since(&sample->stack, mark) << sample->halvings);
}

void distances_finish(struct distances *distances) {
    uint64_t sum = distances->absent;
    for (size_t distance = distances->capacity; distance-- > 0;)
        distances->by_distance[distance] = sum += distances->by_distance[distance];
}

bool distances_are_exact(const struct distances *distances, uint64_t lines) {
    return !distances->stack.has_forgotten || lines <= distances->stack.depth_kept;
}

static uint64_t counted_misses(const struct distances *distances, uint64_t lines) {
    uint64_t place = place_of(distances->fine_bits, lines);
    return place < distances->capacity ? distances->by_distance[place] : distances->absent;
}

uint64_t distances_misses(const struct distances *distances, uint64_t lines) {
    /* Forgotten lines were counted as missing at every size, so the count bounds the estimate. */
    uint64_t counted = counted_misses(distances, lines);
    return distances_are_exact(distances, lines) ? counted : min_u64(counted, sample_misses(distances->sample, lines));
}

double distances_error(const struct distances *distances, uint64_t lines) {
    return distances_are_exact(distances, lines) ? 0 : sample_error(distances->sample, lines);
}
