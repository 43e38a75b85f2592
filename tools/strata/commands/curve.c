#include "analysis/curve/curve.h"
#include "base/memory.h"
#include "base/units.h"
#include "report/curve_result.h"
#include "report/html.h"
#include "strata/command.h"
#include "strata/options.h"
#include "strata/progress.h"
#include "strata/run_outputs.h"
#include "strata/trace_options.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { OPTION_JSON = 256, OPTION_HTML, OPTION_WAYS, OPTION_SAMPLED, OPTION_SETTING };

struct arguments {
    struct trace_arguments trace;
    struct region region;
    struct curve_options curve;
    const char *json, *html;
};

static uint64_t parse_ways(struct argp_state *state, const char *text) {
    char *copy = text_copy(text), *rest = copy;
    uint64_t chosen = 0;
    for (const char *word; (word = strsep(&rest, ","));) {
        if (strcasecmp(word, "full") == 0)
            continue;
        uint64_t ways = command_count(state, "--ways", word);
        if (ways < 1 || ways > CURVE_MAX_WAYS)
            argp_error(state, "--ways has %s; list numbers from 1 to %d, or full", word, CURVE_MAX_WAYS);
        else
            chosen |= UINT64_C(1) << (ways - 1);
    }
    free(copy);
    return chosen;
}

/* An option that stands for a row of curve_params has that row's name, with - for _. */
static void set_row(struct argp_state *state, const struct param *row, const char *text) {
    struct arguments *arguments = state->input;
    char option[32];
    snprintf(option, sizeof option, "--%s", row->name);
    for (char *letter = option; (letter = strchr(letter, '_'));)
        *letter = '-';
    struct error error;
    if (!param_set(row, &arguments->curve, option, text, &error))
        argp_error(state, "%s", error.message);
}

static void check_shape(struct argp_state *state, const struct curve_options *curve) {
    if (!is_power_of_two(curve->line))
        argp_error(state, "--line is %" PRIu64 "; make it a power of two", curve->line);
    if (curve->max_size / curve->line < divide_up(curve->min_size, curve->line))
        argp_error(state, "no whole number of lines lies from --min-size (%s) to --max-size (%s); widen the range",
                   units_format(UNIT_SIZE, curve->min_size).text, units_format(UNIT_SIZE, curve->max_size).text);
}

static error_t parse_option(int key, char *text, struct argp_state *state) {
    struct arguments *arguments = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &arguments->trace;
        state->child_inputs[1] = &arguments->region;
        return 0;
    case OPTION_JSON: arguments->json = text; return 0;
    case OPTION_HTML: arguments->html = text; return 0;
    case OPTION_WAYS: arguments->curve.ways = parse_ways(state, text); return 0;
    case OPTION_SAMPLED: arguments->curve.sampled = true; return 0;
    case ARGP_KEY_END: check_shape(state, &arguments->curve); return 0;
    default:
        if (key < OPTION_SETTING || key >= OPTION_SETTING + CURVE_SETTINGS)
            return ARGP_ERR_UNKNOWN;
        set_row(state, &curve_params[key - OPTION_SETTING], text);
        arguments->curve.sampled |= key == OPTION_SETTING + CURVE_SETTING_sample_lines;
        return 0;
    }
}

static bool measure(struct arguments *arguments, struct curve *curve, struct error *error) {
    const char *json = arguments->json, *html = arguments->html, *paths[] = {json, html};
    struct run_outputs outputs = {paths, (enum output_kind[]){OUTPUT_RESULT, OUTPUT_PAGE}, COUNT_OF(paths)};
    if (!run_outputs_spare(outputs, arguments->trace.path, error) || !run_outputs_can_be_made(outputs, error))
        return false;
    struct trace_source *source = trace_arguments_open(&arguments->trace, error);
    if (!source)
        return false;
    source = trace_slice_region(source, &arguments->region);
    struct trace_progress progress = trace_progress_start(source);
    struct curve_options options = arguments->curve;
    options.warmup = arguments->region.warmup;
    options.warnings = &arguments->trace.warnings;
    options.watcher = trace_progress_watch;
    options.context = &progress;
    command_catch_interrupts();
    bool done = curve_measure(source, &options, curve, error);
    progress_clear(&progress.bar);
    trace_close(source);
    if (!done)
        return false;
    trace_warn_if_short(&arguments->trace, &arguments->region, curve->units_read);
    if (!curve->accesses)
        warnings_add(options.warnings, "%s: no access was counted; check the region and --stream",
                     arguments->trace.path);
    if (!run_outputs_take_stdout(outputs))
        report_curve_text(&options, curve, stdout);
    return (!json && !html) || report_write_result(report_json_curve(arguments->trace.path, &options, curve,
                                                                     progress_seconds(&progress.bar)),
                                                   json, html, error);
}

#define SETTING(name) (OPTION_SETTING + CURVE_SETTING_##name)

static int curve_main(int argc, char **argv) {
    static const struct argp_option options[] = {
        {"stream", SETTING(stream), "WHICH", 0, "The accesses to take: data (the default), fetches or all", 0},
        {"line", SETTING(line), "SIZE", 0, "The size of a line (default: 64)", 0},
        {"min-size", SETTING(min_size), "SIZE", 0, "The smallest cache (default: 4KiB)", 0},
        {"max-size", SETTING(max_size), "SIZE", 0, "The largest cache (default: 32MiB)", 0},
        {"ways", OPTION_WAYS, "LIST", 0, "Associativities up to 64, beside full (default: 1,2,4,8,12,16)", 0},
        {"steps", SETTING(steps), "N", 0,
         "Fully associative sizes in each doubling (default: 4); 0 gives every size at which the misses change", 0},
        {"spanning", SETTING(spanning), "RULE", 0,
         "An access over several lines counts for each (the default), counts once, or touches only the first", 0},
        {"modify", SETTING(modify), "RULE", 0, "A read-modify-write is both accesses (the default), or only a read", 0},
        {"window", SETTING(window), "N", 0, "Instructions in each window of the working set (default: fits the trace)",
         0},
        {"sampled", OPTION_SAMPLED, NULL, 0, "Keep memory fixed, by sampling distances beyond 65536 lines", 0},
        {"sample-lines", SETTING(sample_lines), "N", 0, "The same, with this many in place of 65536", 0},
        {"json", OPTION_JSON, "FILE", 0, "Write the result as JSON too; with -, write only that", 0},
        {"html", OPTION_HTML, "FILE", 0, "Write the curves as a page", 0},
        {0}};
    static const struct argp_child children[] = {{.argp = &trace_argp}, {.argp = &region_argp}, {0}};
    static const struct argp argp = {
        .options = options,
        .parser = parse_option,
        .doc =
            "Gives the exact miss ratio of an LRU cache at every size and associativity, the reuse distances and the "
            "working set over time, from one pass over the trace.",
        .children = children};
    struct arguments arguments = {.curve.ways = parse_ways(NULL, "1,2,4,8,12,16")};
    param_set_defaults(curve_params, &arguments.curve);
    argp_parse(&argp, argc, argv, 0, NULL, &arguments);
    struct curve curve = {0};
    struct error error;
    bool done = measure(&arguments, &curve, &error);
    curve_free(&curve);
    return trace_arguments_finish(&arguments.trace, done, &error);
}

const struct command command_curve = {"curve", "Give the miss ratio at every cache size, in one pass", curve_main};
