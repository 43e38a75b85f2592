#include "strata/trace_options.h"

#include "strata/command.h"
#include "trace/open.h"

#include <inttypes.h>

enum { OPTION_FROM = 512, OPTION_THREAD };

static void choose_thread(struct trace_options *options, struct argp_state *state, const char *text) {
    uint64_t thread = command_count(state, "--thread", text);
    if (thread >= TRACE_MAX_THREADS)
        argp_error(state, "--thread is %s; threads are numbered from 0 to %d", text, TRACE_MAX_THREADS - 1);
    options->lane = (uint32_t)thread;
    options->lanes = TRACE_MAX_THREADS;
}

static error_t parse_option(int key, char *text, struct argp_state *state) {
    struct trace_arguments *arguments = state->input;
    struct error error;
    switch (key) {
    case OPTION_FROM:
        if (!trace_check_format(text, &error))
            argp_error(state, "--from: %s", error.message);
        arguments->options.format = text;
        return 0;
    case OPTION_THREAD: choose_thread(&arguments->options, state, text); return 0;
    case ARGP_KEY_ARG:
        if (arguments->path)
            argp_error(state, "'%s' is a second input; name one trace", text);
        arguments->path = text;
        return 0;
    case ARGP_KEY_NO_ARGS: argp_error(state, "name a trace, or - for standard input"); return 0;
    default: return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_option rows[] = {
    {"from", OPTION_FROM, "FORMAT", 0, "The input's format, if its content leaves doubt", 0},
    {"thread", OPTION_THREAD, "N", 0, "Read only this thread; the first is 0", 0},
    {0},
};

const struct argp trace_argp = {.options = rows, .parser = parse_option, .args_doc = "INPUT"};

struct trace_source *trace_arguments_open(struct trace_arguments *arguments, struct error *error) {
    arguments->options.warnings = &arguments->warnings;
    struct trace_source *source = trace_open(arguments->path, &arguments->options, error);
    if (!source || !source->info.threads || arguments->options.lane < source->info.threads)
        return source;
    error_set(error, "%s: there is no thread %" PRIu32 "; the last is %" PRIu32, source->name, arguments->options.lane,
              source->info.threads - 1);
    trace_close(source);
    return NULL;
}

struct trace_source *trace_slice_region(struct trace_source *source, const struct region *region) {
    return trace_slice(source, region->skip, region->limit ? region->warmup + region->limit : UINT64_MAX);
}

void trace_warn_if_short(struct trace_arguments *arguments, const struct region *region, uint64_t units) {
    if (!units && region->skip)
        warnings_add(&arguments->warnings, "%s: the trace ends before the region begins; skip less", arguments->path);
    else if (region->limit && units < region->warmup + region->limit)
        warnings_add(&arguments->warnings, "%s: the trace ends after %" PRIu64 " of the region's %" PRIu64,
                     arguments->path, units, region->warmup + region->limit);
}

int trace_arguments_finish(struct trace_arguments *arguments, bool done, const struct error *error) {
    command_warn(&arguments->warnings);
    warnings_free(&arguments->warnings);
    return done ? STATUS_DONE : command_fail(error);
}
