/* Files that are written while a run goes on. Each is an observer of the run; its file appears when the run ends well.
 */
#pragma once

#include "report/window.h"

struct run_log {
    struct run_observer *observer;
    void (*destroy)(struct run_observer *observer);
};

/* Chrome trace JSON: a track for each component, and each request's way through them. */
bool timeline_open(struct run_log *log, const char *path, const struct window_request *window,
                   struct warnings *warnings, struct error *error);
/* A Kanata log of the first core. */
bool pipeline_log_open(struct run_log *log, const char *path, const struct window_request *window,
                       struct warnings *warnings, struct error *error);
/* What one level of cache sends below during the counted region. A null level is the last; `format` is as for convert.
 */
void miss_stream_open(struct run_log *log, const char *path, const char *level, const char *format,
                      struct warnings *warnings);
