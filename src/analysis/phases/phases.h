/* A program's phases, each stood for by one weighted interval, and the files that hold them. */
#pragma once

#include "run/run.h"
#include "trace/input.h"

#include <jansson.h>

enum { PHASES_MAX = 10000, PHASES_FORMAT_VERSION = 1 };

struct phase {
    uint64_t interval;      /* its number, from 0 */
    uint64_t start, length; /* in instructions */
    double weight;          /* the share of the program's instructions that it stands for */
};

/* In order of start. A zeroed list is empty. */
struct phases {
    struct phase *items;
    size_t count, capacity;
    struct trace_identity identity; /* of the trace that they were picked from */
    char *trace_path;               /* where that was; NULL if it is not known */
};

void phases_sort(struct phases *phases);
void phases_free(struct phases *phases);

/* The member "phases" of a JSON result; a new reference. */
json_t *phases_to_json(const struct phases *phases);
/* SimPoint's own pair of files. */
void phases_write_simpoints(const struct phases *phases, FILE *stream);
void phases_write_weights(const struct phases *phases, FILE *stream);

/* Reads a result of `strata simpoint`, or NAME.simpoints with NAME.weights beside it. SimPoint's files do not hold the
 * intervals' length, so they need `interval_length`; otherwise it must be 0. Free the list either way. */
bool phases_read(const char *path, uint64_t interval_length, struct phases *phases, struct error *error);
/* The two halves of that, which close their inputs. */
bool phases_read_json(struct input *input, struct phases *phases, struct error *error);
bool phases_read_simpoints(struct input *simpoints, struct input *weights, uint64_t interval_length,
                           struct phases *phases, struct error *error);

/* Asks for all that came before a region. */
#define PHASES_USUAL_WARMUP UINT64_MAX

/* A region for each phase, warmed by the instructions before it, for a run_request. Release with free. */
struct weighted_region *phases_regions(const struct phases *phases, uint64_t warmup);
