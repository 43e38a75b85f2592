/* One pass through an input that measures only some windows of it, and warms the machine through all the rest. */
#pragma once

#include "run/attempt.h"
#include "run/census.h"

struct pass_plan {
    struct window *windows; /* in order, and not overlapping */
    size_t count;
    uint64_t lead;         /* timed before each window, for the pipeline and the queues */
    uint64_t training;     /* before that, for the predictors */
    struct census *census; /* of the input, as it is read; may be NULL */
};

/* For one core, or for cache-only mode. It leaves an estimate of all that follows the request's warm-up in the result's
 * counters, and the estimate's spread in the result's sample. */
bool run_pass(struct attempt *attempt, const struct pass_plan *plan, struct error *error);
