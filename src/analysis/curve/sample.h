/* Reuse distances estimated in fixed memory, from the lines whose hash is low enough (SHARDS: Waldspurger et al.,
 * FAST 2015). Whenever the sample outgrows its limit, the rate is halved. */
#pragma once

#include "analysis/curve/reference.h"
#include "analysis/curve/stack.h"

enum { SAMPLE_GROUPS = 32, SAMPLE_STEP_BITS = 5, SAMPLE_BUCKETS = 64 << SAMPLE_STEP_BITS };

struct sample {
    struct stack stack;
    uint32_t limit;
    unsigned halvings; /* a sampled line stands for 2 to this power */
    /* Estimated accesses by distance, in 32 steps to a doubling; the last bucket has first uses. The lines are split
     * into groups whose spread gives the error. */
    uint64_t counts[SAMPLE_BUCKETS][SAMPLE_GROUPS];
};

void sample_init(struct sample *sample, uint32_t limit);
void sample_free(struct sample *sample);
void sample_pass(struct sample *sample, const struct reference *references, size_t count);

/* Accesses with at least this distance, first uses included. */
uint64_t sample_misses(const struct sample *sample, uint64_t lines);
/* A bound on that estimate's error, which holds 19 times in 20 or better. */
double sample_error(const struct sample *sample, uint64_t lines);
