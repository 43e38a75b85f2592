/* The stretch of a run that a timeline or a pipeline log shows, and the file that it streams to. */
#pragma once

#include "base/output.h"
#include "run/run.h"

enum { WINDOW_DEFAULT_CYCLES = 20000, WINDOW_DEFAULT_RECORDS = 1000000 };

struct window_request {
    uint64_t start, length; /* in the first core's cycles, from where its counted region begins */
    uint64_t most_records;
};

struct window_log {
    struct run_observer observer;
    struct window_request request;
    struct output output;
    struct warnings *warnings;
    const struct component *core; /* the first; or any component, if there are no cores */
    bool begun;                   /* later marked regions do not move the window */
    tick_t start, end;
    uint64_t records;
};

/* The caller adds its own `attach`, which sets `core`, and `finish`, which commits. */
bool window_log_open(struct window_log *log, const char *path, enum output_kind kind,
                     const struct window_request *request, struct warnings *warnings, struct error *error);
/* Whether something that starts then belongs in the log. If so, it counts as a record. */
bool window_log_admits(struct window_log *log, tick_t start);
bool window_log_commit(struct window_log *log, struct error *error);
