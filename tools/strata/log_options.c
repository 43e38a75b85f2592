#include "strata/log_options.h"

#include "strata/command.h"
#include "trace/writers/registry.h"

#include <strings.h>

enum { KEY_LOGS = 0x700, KEY_LEVEL = KEY_LOGS + LOG_COUNT, KEY_FORMAT, KEY_START, KEY_LENGTH, KEY_RECORDS };

static error_t parse_option(int key, char *text, struct argp_state *state) {
    struct log_options *options = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        options->window = (struct window_request){0, WINDOW_DEFAULT_CYCLES, WINDOW_DEFAULT_RECORDS};
        options->miss_format = "csv";
        return 0;
    case KEY_LOGS + LOG_TIMELINE:
    case KEY_LOGS + LOG_PIPELINE:
    case KEY_LOGS + LOG_MISSES: options->paths[key - KEY_LOGS] = text; return 0;
    case KEY_LEVEL: options->miss_level = text; return 0;
    case KEY_FORMAT: {
        struct error error;
        if (!trace_check_output_format(text, &error))
            argp_error(state, "--miss-format: %s", error.message);
        options->miss_format = text;
        return 0;
    }
    case KEY_START: options->window.start = command_count(state, "--window-start", text); return 0;
    case KEY_LENGTH: options->window.length = command_count(state, "--window-length", text); return 0;
    case KEY_RECORDS: options->window.most_records = command_count(state, "--window-records", text); return 0;
    default: return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_option rows[] = {
    {"timeline", KEY_LOGS + LOG_TIMELINE, "FILE", 0, "Write the window's requests as Chrome trace JSON, for Perfetto",
     0},
    {"pipeline", KEY_LOGS + LOG_PIPELINE, "FILE", 0, "Write the window's instructions as a Kanata log, for Konata", 0},
    {"window-start", KEY_START, "CYCLES", 0, "Open the window this long after counting begins (0)", 0},
    {"window-length", KEY_LENGTH, "CYCLES", 0, "Keep it open this long (20K)", 0},
    {"window-records", KEY_RECORDS, "N", 0, "Write at most this many spans or instructions (1M)", 0},
    {"miss-stream", KEY_LOGS + LOG_MISSES, "FILE", 0, "Write the reads and writes that a cache sends below", 0},
    {"miss-level", KEY_LEVEL, "CACHE", 0, "That cache (the last one)", 0},
    {"miss-format", KEY_FORMAT, "FORMAT", 0,
     "csv (with PCs; the default), dramsim3, ramulator, or any other of convert's", 0},
    {0},
};

const struct argp log_argp = {.options = rows, .parser = parse_option};

enum output_kind log_options_miss_kind(const struct log_options *options) {
    return strcasecmp(options->miss_format, "csv") == 0 ? OUTPUT_MISS_STREAM
                                                        : trace_output_kind(NULL, options->miss_format);
}

bool log_options_open(struct log_options *options, struct run_request *request, struct error *error) {
    const char *const *paths = options->paths;
    struct run_log *logs = options->logs;
    if ((paths[LOG_TIMELINE] || paths[LOG_PIPELINE]) && request->mode != RUN_TIMING)
        return error_set(error, "--timeline and --pipeline show time; leave out --mode cache");
    if ((paths[LOG_TIMELINE] || paths[LOG_PIPELINE] || paths[LOG_MISSES]) &&
        (request->region_count || request->checkpoint.restore))
        return error_set(error, "--timeline, --pipeline and --miss-stream follow one region from its start; in place "
                                "of --regions or --restore, choose it with --skip, --warmup and --limit");
    if (paths[LOG_TIMELINE] &&
        !timeline_open(&logs[LOG_TIMELINE], paths[LOG_TIMELINE], &options->window, &options->warnings, error))
        return false;
    if (paths[LOG_PIPELINE] &&
        !pipeline_log_open(&logs[LOG_PIPELINE], paths[LOG_PIPELINE], &options->window, &options->warnings, error))
        return false;
    if (paths[LOG_MISSES])
        miss_stream_open(&logs[LOG_MISSES], paths[LOG_MISSES], options->miss_level, options->miss_format,
                         &options->warnings);
    for (struct run_log *log = logs; log < logs + LOG_COUNT; log++) {
        if (log->observer) {
            log->observer->next = request->observers;
            request->observers = log->observer;
        }
    }
    return true;
}

void log_options_close(struct log_options *options) {
    for (struct run_log *log = options->logs; log < options->logs + LOG_COUNT; log++)
        if (log->observer)
            log->destroy(log->observer);
    command_warn(&options->warnings);
    warnings_free(&options->warnings);
}
