/* Builds a machine from its plan. */
#pragma once

#include "machine/machine.h"

enum feed_kind {
    FEED_ONE,      /* one core runs all of one input */
    FEED_THREADS,  /* the threads of one input are spread over several cores */
    FEED_MIX,      /* each core has an input of its own, which repeats for ever */
    FEED_REQUESTS, /* one input of requests that have already passed caches */
};

struct machine_setup {
    const struct machine_plan *plan;
    bool timed; /* otherwise it is for cache-only mode */
    enum feed_kind kind;
    struct trace_source *const *sources; /* one for each core; they must outlive the machine */
    unsigned source_count;
    const char *input_name; /* of the first, for messages */
    /* To run one input as if it were number `seat` in a mix of `seats`; otherwise 0. */
    unsigned seat, seats;
    unsigned host_threads; /* the most to use */
    const struct debug_setup *debug;
    FILE *dump; /* for every component's state, if the machine stops making progress */
    /* Called when a core has run out of records. */
    void (*on_finish)(void *context, struct core *core);
    void *context;
    struct warnings *warnings;
};

/* Destroy the machine whether or not this succeeds. */
bool machine_wire(struct machine *machine, const struct machine_setup *setup, struct error *error);
void machine_destroy(struct machine *machine);
