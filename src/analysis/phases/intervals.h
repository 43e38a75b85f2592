/* A trace cut into intervals, each reduced to a point whose distance from another says how differently they behave. */
#pragma once

#include "run/identity.h"
#include "trace/input.h"
#include "trace/sink.h"

#include <stdio.h>

enum {
    CODE_DIMENSIONS = 15, /* the basic-block vector, randomly projected as SimPoint does */
    LOCALITY_DIMENSIONS = 3,
    DIMENSIONS = CODE_DIMENSIONS + LOCALITY_DIMENSIONS,
    INTERVALS_MAX = 1000000,
};

struct point {
    double at[DIMENSIONS];
};

struct interval {
    struct point point;
    uint64_t start, length; /* in instructions */
};

/* A zeroed list is empty. */
struct intervals {
    struct interval *items;
    size_t count, capacity;
    struct trace_identity identity; /* zero if they came from vectors */
};

/* Adds `count` instructions of a basic block to an interval that is being made. */
void interval_add_block(struct interval *interval, uint64_t block, uint64_t count, uint64_t seed);
/* Turns its sums into rates and appends it. */
bool intervals_append(struct intervals *intervals, const struct interval *interval, struct error *error);
void intervals_free(struct intervals *intervals);

struct profile_options {
    uint64_t interval_length;
    uint64_t seed;
    bool code_only;              /* leaves out the locality of data */
    FILE *vectors;               /* if set, gets the basic-block vectors in SimPoint's .bb format */
    trace_copy_watcher *watcher; /* may be NULL */
    void *context;
};

/* A length that gives a trace some hundreds of intervals. */
uint64_t intervals_usual_length(const struct trace_info *info);
/* Reads the whole source. */
bool intervals_from_trace(struct trace_source *source, const struct profile_options *options,
                          struct intervals *intervals, struct error *error);

/* Whether an input whose window has been filled starts like a .bb file. */
bool intervals_recognise_vectors(const struct input *input);
/* Reads a .bb file, and closes it. An interval's length is the sum of its counts. */
bool intervals_from_vectors(struct input *input, uint64_t seed, struct intervals *intervals, struct error *error);
