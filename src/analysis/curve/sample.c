#include "analysis/curve/sample.h"

#include "base/random.h"

#include <math.h>

void sample_init(struct sample *sample, uint32_t limit) {
    stack_init(&sample->stack, 0);
    sample->limit = limit;
}

void sample_free(struct sample *sample) {
    stack_free(&sample->stack);
}

static uint64_t hash_of(uint64_t line) {
    return random_next(&line);
}

static bool is_sampled(const void *sample, uint64_t line) {
    return hash_of(line) <= UINT64_MAX >> ((const struct sample *)sample)->halvings;
}

static unsigned bucket_of(uint64_t distance) {
    if (distance == UINT64_MAX)
        return SAMPLE_BUCKETS - 1;
    unsigned shift = distance >> SAMPLE_STEP_BITS ? log2_floor(distance) - SAMPLE_STEP_BITS : 0;
    return (shift << SAMPLE_STEP_BITS) + (distance >> shift);
}

void sample_pass(struct sample *sample, const struct reference *references, size_t count) {
    for (const struct reference *reference = references; reference < references + count; reference++) {
        if (!is_sampled(sample, reference->line))
            continue;
        uint32_t depth;
        stack_use(&sample->stack, &(struct reference){.line = reference->line}, 1, &depth);
        unsigned bucket = bucket_of(depth == STACK_ABSENT ? UINT64_MAX : (uint64_t)depth << sample->halvings);
        sample->counts[bucket][hash_of(reference->line) % SAMPLE_GROUPS] += UINT64_C(1) << sample->halvings;
        while (sample->stack.count > sample->limit) {
            sample->halvings++;
            stack_filter(&sample->stack, is_sampled, sample);
        }
    }
}

static uint64_t group_misses(const struct sample *sample, unsigned group, uint64_t lines) {
    uint64_t misses = 0;
    for (unsigned bucket = bucket_of(lines); bucket < SAMPLE_BUCKETS; bucket++)
        misses += sample->counts[bucket][group];
    return misses;
}

uint64_t sample_misses(const struct sample *sample, uint64_t lines) {
    uint64_t misses = 0;
    for (unsigned group = 0; group < SAMPLE_GROUPS; group++)
        misses += group_misses(sample, group, lines);
    return misses;
}

/* Two errors add: the sampled lines may be used more or less than most, and each distance is itself a sampled count,
 * which matters where the curve is steep. Each is taken at two standard deviations. */
double sample_error(const struct sample *sample, uint64_t lines) {
    double misses = (double)sample_misses(sample, lines), squares = 0;
    for (unsigned group = 0; group < SAMPLE_GROUPS; group++) {
        double deviation = (double)group_misses(sample, group, lines) - misses / SAMPLE_GROUPS;
        squares += deviation * deviation;
    }
    double weight = ldexp(1, (int)sample->halvings), size = (double)lines;
    double spread = 2 * sqrt(size * weight) + size / (1 << SAMPLE_STEP_BITS);
    double smaller = (double)sample_misses(sample, (uint64_t)fmax(size - spread, 0));
    double larger = (double)sample_misses(sample, (uint64_t)ceil(size + spread));
    return 2 * sqrt(squares * SAMPLE_GROUPS / (SAMPLE_GROUPS - 1)) + fmax(smaller - misses, misses - larger);
}
