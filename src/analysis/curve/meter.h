/* Holds the stacks that a curve is read from. References are gathered, then taken through one stack at a time, which
 * keeps each in the host's cache and lets it be prefetched. */
#pragma once

#include "analysis/curve/curve.h"
#include "analysis/curve/sets.h"

enum {
    METER_BATCH = REFERENCES_MAX - (MAX_ACCESS_SIZE + 1) / 2, /* leaves room for one access of the most lines */
    METER_MAX_DIVISIONS = 25,
};

struct meter {
    const struct curve_options *options;
    struct distances distances;
    struct windows windows;
    struct set_stacks divisions[METER_MAX_DIVISIONS]; /* fewest sets first */
    unsigned division_count;
    bool overflowed; /* there were more than STACK_MAX_LINES */
    size_t waiting;
    struct reference references[REFERENCES_MAX];
};

struct meter *meter_create(const struct curve_options *options);
void meter_destroy(struct meter *meter);
void meter_flush(struct meter *meter);
void meter_clear_counts(struct meter *meter);
/* Once, after the last flush. Fills in all but the curve's units and accesses, which must be set. */
void meter_read(struct meter *meter, struct curve *curve);
