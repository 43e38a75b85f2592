/* Turns a run's inputs into one source for each core: cut to the region, split by thread, or repeating in a mix. An
 * input that must be read more than once, or whose threads or length must be known and are not yet, goes through a
 * temporary native file. */
#pragma once

#include "machine/wiring.h"
#include "run/run.h"

struct feeds {
    enum feed_kind kind;
    unsigned count; /* of cores */
    struct trace_source *sources[MACHINE_MAX_CORES];
    /* An input's units after the skip, up to the region's end; 0 if that is not known yet. */
    uint64_t lengths[MACHINE_MAX_CORES];
    uint64_t thread_warmups[MACHINE_MAX_CORES]; /* each core's part of a warm-up without timing, for FEED_THREADS */
    struct trace_ending whole_ending;           /* of a single input, before it was cut to the region */
    /* The rest is private. */
    const struct run_request *request;
    struct warnings *warnings;
    char *folder;
    char *spools[MACHINE_MAX_CORES];
};

/* Takes over the request's open sources. Close the feeds whether or not this succeeds. */
bool feeds_open(struct feeds *feeds, const struct run_request *request, unsigned most_cores, struct warnings *warnings,
                struct error *error);
/* For a request that is run several times: gives its inputs again, with a copy of each that can be read only once. The
 * copies last until the feeds are closed. */
bool feeds_keep_copies(struct feeds *feeds, const struct run_request *request, struct run_input *inputs,
                       struct warnings *warnings, struct error *error);
/* For FEED_THREADS: opens the region again, with all its threads in recorded order. */
struct trace_source *feeds_open_all_threads(const struct feeds *feeds, struct error *error);
void feeds_close(struct feeds *feeds);

bool input_can_repeat(const struct run_input *input);
/* Opens its file, or its copy, whole. */
struct trace_source *run_input_open(const struct run_request *request, unsigned input, struct warnings *warnings,
                                    struct error *error);
/* Reports progress, and fails once the run has been interrupted. */
bool run_may_go_on(const struct run_request *request, uint64_t instructions, double share, struct error *error);
