#include "base/output.h"
#include "strata/command.h"
#include "strata/options.h"
#include "strata/progress.h"
#include "strata/trace_options.h"
#include "trace/native/reader.h"
#include "trace/sink.h"
#include "trace/writers/registry.h"

#include <string.h>
#include <unistd.h>

enum { OPTION_TO = 256, OPTION_SALVAGE };

struct arguments {
    struct trace_arguments trace;
    struct region region;
    const char *output, *format;
    bool salvage;
};

struct conversion {
    struct trace_progress progress;
    uint64_t units;
};

static void check_arguments(const struct arguments *arguments, struct argp_state *state) {
    if (!arguments->output)
        argp_error(state, "name the output with -o FILE");
    else if (strcmp(arguments->output, "-") == 0 && isatty(STDOUT_FILENO) && !arguments->format)
        argp_error(state, "a native trace is not text; send it to a file or a pipe, or use `strata dump`");
    else if (arguments->salvage && (arguments->trace.options.format || arguments->trace.options.lanes))
        argp_error(state, "--salvage reads all threads of a native trace, so it takes neither --from nor --thread");
}

static error_t parse_option(int key, char *text, struct argp_state *state) {
    struct arguments *arguments = state->input;
    struct error error;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &arguments->trace;
        state->child_inputs[1] = &arguments->region;
        return 0;
    case 'o': arguments->output = text; return 0;
    case OPTION_TO:
        if (!trace_check_output_format(text, &error))
            argp_error(state, "--to: %s", error.message);
        arguments->format = text;
        return 0;
    case OPTION_SALVAGE: arguments->salvage = true; return 0;
    case ARGP_KEY_END: check_arguments(arguments, state); return 0;
    default: return ARGP_ERR_UNKNOWN;
    }
}

static bool watch(void *context, uint64_t units, struct error *error) {
    struct conversion *conversion = context;
    conversion->units = units;
    return trace_progress_watch(&conversion->progress, units, error);
}

static bool convert(struct arguments *arguments, struct error *error) {
    struct trace_arguments *trace = &arguments->trace;
    if (!output_spares_input(arguments->output, trace->path, error))
        return false;
    struct trace_source *source =
        arguments->salvage ? native_salvage(trace->path, &trace->warnings, error) : trace_arguments_open(trace, error);
    if (!source)
        return false;
    source = trace_slice_region(source, &arguments->region);
    command_catch_interrupts();
    struct trace_sink *sink =
        trace_create(arguments->output, arguments->format, &source->info, &trace->warnings, error);
    struct conversion conversion = {.progress = trace_progress_start(source)};
    bool done = sink && trace_copy(source, sink, watch, &conversion, error);
    progress_clear(&conversion.progress.bar);
    if (done)
        trace_warn_if_short(trace, &arguments->region, conversion.units);
    if (sink)
        sink->ops->close(sink);
    trace_close(source);
    return done;
}

static int convert_main(int argc, char **argv) {
    static const struct argp_option options[] = {
        {"output", 'o', "FILE", 0, "Where to write; - is standard output", 0},
        {"to", OPTION_TO, "FORMAT", 0,
         "strata, champsim, champsim-cloudsuite, din, xdin, dramsim3, ramulator, ramulator-loadstore or csv", 0},
        {"salvage", OPTION_SALVAGE, NULL, 0, "Recover the whole chunks of a native trace that is cut or damaged", 0},
        {0}};
    static const struct argp_child children[] = {{.argp = &trace_argp}, {.argp = &region_argp}, {0}};
    static const struct argp argp = {
        .options = options,
        .parser = parse_option,
        .doc = "Writes a trace, or a region of it, in another format.\v"
               "Without --to, a name that ends in .champsimtrace, .din, .xdin, .dramsim3, .ramulator or .csv chooses "
               "that format, and any other the native one. A further .gz, .xz, .zst or .bz2 compresses another tool's "
               "format. A region keeps both its warm-up and its counted part.",
        .children = children};
    struct arguments arguments = {0};
    struct error error;
    argp_parse(&argp, argc, argv, 0, NULL, &arguments);
    return trace_arguments_finish(&arguments.trace, convert(&arguments, &error), &error);
}

const struct command command_convert = {"convert", "Write a trace, or a slice of it, in another format", convert_main};
