/* The options of `run` that write a file while it goes on: --timeline, --pipeline and --miss-stream. */
#pragma once

#include "report/logs.h"

#include <argp.h>

enum log_kind { LOG_TIMELINE, LOG_PIPELINE, LOG_MISSES, LOG_COUNT };

struct log_options {
    const char *paths[LOG_COUNT]; /* NULL where not asked for */
    const char *miss_level, *miss_format;
    struct window_request window;
    struct run_log logs[LOG_COUNT];
    struct warnings warnings;
};

/* Its input is a zeroed `struct log_options`. */
extern const struct argp log_argp;

enum output_kind log_options_miss_kind(const struct log_options *options);

/* Adds the logs to the request's observers. */
bool log_options_open(struct log_options *options, struct run_request *request, struct error *error);
/* Prints the logs' warnings, and removes those that are unfinished. */
void log_options_close(struct log_options *options);
