/* One region on one machine: what the steps of a run share. */
#pragma once

#include "cpu/mmu/first_touchers.h"
#include "kernel/checkpoint.h"
#include "run/feeds.h"
#include "run/series.h"

struct attempt {
    const struct run_request *request;
    struct run_result *result;
    /* To run one input as if it were number `seat` in a mix of `seats`; otherwise 0. */
    unsigned seat, seats;
    struct feeds feeds;
    struct machine machine;
    struct sampler sampler;
    struct conductor *conductor;
    struct history *history;
    struct first_touchers touchers;
    struct pass_plan *plan;            /* NULL unless it measures only some windows */
    const struct checkpoint *restored; /* NULL to start from the beginning */
    bool restore_failed;
    bool needs_separate_regions; /* it failed because one pass cannot serve them */
    const char *label;           /* for a checkpoint */
    size_t label_bytes;
};

/* Each runs the region, leaving its counts in the result's counters. */
bool run_with_timing(struct attempt *attempt, struct error *error);
bool run_without_timing(struct attempt *attempt, struct error *error);
/* What a core's wiring calls when it has run out of records. */
void timing_core_finished(void *attempt, struct core *core);

void attempt_tell_observers(struct attempt *attempt, unsigned window, enum window_edge edge);
/* Opens or closes one window of the result's counters, and tells the observers. */
void attempt_note(struct attempt *attempt, unsigned window, enum window_edge edge, tick_t now);
void attempt_note_all(struct attempt *attempt, enum window_edge edge, tick_t now);
/* Closes all windows for a while, the series' among them, or opens them again. */
void attempt_note_pause(struct attempt *attempt, enum window_edge edge, tick_t now);
/* Opens or closes a core's window in the shared parts of a mix. Every partition must be stopped. */
void attempt_note_requests(struct attempt *attempt, unsigned core, enum window_edge edge);
/* Reports progress after this many units of all inputs, and fails once the run has been interrupted. */
bool attempt_may_go_on(struct attempt *attempt, uint64_t units, struct error *error);
/* Warns if an input's region came out short, and fails if it is empty. */
bool attempt_check_length(struct attempt *attempt, unsigned input, uint64_t units, struct error *error);
