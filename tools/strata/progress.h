/* A progress bar with the time left, on standard error when that is a terminal; otherwise nothing is printed. */
#pragma once

#include "trace/source.h"

struct progress {
    const char *unit; /* of the count, such as "instructions" */
    const char *hint; /* shown beside a long time left; may be NULL */
    bool on_terminal, drawn;
    double started, next_drawing; /* seconds */
};

struct progress progress_start(const char *unit);
/* Call as often as you like; it draws a few times a second. `share` runs from 0 to 1, and 0 means unknown. */
void progress_update(struct progress *progress, uint64_t count, double share);
/* Wipes the bar, so that other text can follow. A later update draws it again. */
void progress_clear(struct progress *progress);
/* Wall time since the start. */
double progress_seconds(const struct progress *progress);

/* The progress of reading one source. */
struct trace_progress {
    struct progress bar;
    const struct trace_source *source;
};

struct trace_progress trace_progress_start(const struct trace_source *source);
/* A trace_copy_watcher whose context is a `struct trace_progress`. Fails once the user has interrupted. */
bool trace_progress_watch(void *context, uint64_t units, struct error *error);
