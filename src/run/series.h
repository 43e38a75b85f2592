/* Statistics over time: the totals of each stretch of the counted region. */
#pragma once

#include "kernel/snapshot.h"
#include "run/counters.h"

enum { SERIES_MAX_SAMPLES = 10000 };

/* Does nothing if the series has no interval. A fitted interval starts short, and doubles whenever the series grows too
 * long; so ask the series for it after each sample. */
struct sampler {
    struct series *series;
    const struct machine *machine;
    struct counters *stretch;
    uint64_t *held; /* for a fitted interval: the counters of each stretch so far, which can still be joined */
    size_t held_count;
    tick_t began; /* the present stretch */
};

struct sampler sampler_create(struct series *series, const struct machine *machine, const struct counters *layout);
void sampler_free(struct sampler *sampler);
void sampler_begin(struct sampler *sampler, tick_t now);
/* The first edge of this clock, from `edge` on, at which a stretch of several cores may end. */
tick_t sampler_next_edge(const struct sampler *sampler, tick_t edge, tick_t period);
/* Ends a stretch and begins the next. Returns whether another may be taken before the last. */
bool sampler_take(struct sampler *sampler, tick_t now);
/* Takes what is left, if it holds any work. */
void sampler_end(struct sampler *sampler, tick_t now, struct warnings *warnings);
void sampler_checkpoint(struct sampler *sampler, struct snapshot *snapshot);
