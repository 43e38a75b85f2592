#include "report/compare.h"
#include "base/memory.h"
#include "base/output.h"
#include "strata/command.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { KEY_THRESHOLD = 256, KEY_AS_IS, KEY_TOP, KEY_JSON, DEFAULT_ROWS = 12 };

struct arguments {
    struct compare_request request;
    struct threshold *thresholds;
    size_t threshold_capacity;
    const char *json;
    uint64_t rows;
};

static struct threshold parse_threshold(const char *text, struct argp_state *state) {
    const char *equals = strchr(text, '='), *limit = equals ? equals + 1 : text;
    limit += strspn(limit, " ");
    char *end;
    double share = fabs(strtod(limit, &end)) / 100;
    const char *rest = end + strspn(end, " ");
    if (end == limit || !isfinite(share) || (*rest && strcmp(rest, "%") != 0) || equals == text)
        argp_error(state, "--threshold is '%s'; write it like 2%%, l2.misses=+5%% or ipc=-1%%", text);
    bool may_fall = *limit == '+' || (!equals && *limit != '-');
    return (struct threshold){equals ? text_format("%.*s", (int)strcspn(text, " ="), text) : NULL,
                              *limit == '-' ? INFINITY : share, may_fall ? INFINITY : share};
}

static error_t parse_option(int key, char *text, struct argp_state *state) {
    struct arguments *arguments = state->input;
    struct compare_request *request = &arguments->request;
    switch (key) {
    case KEY_THRESHOLD:
        APPEND(arguments->thresholds, request->threshold_count, arguments->threshold_capacity) =
            parse_threshold(text, state);
        request->thresholds = arguments->thresholds;
        return 0;
    case KEY_AS_IS: request->as_is = true; return 0;
    case KEY_TOP: arguments->rows = command_count(state, "--top", text); return 0;
    case KEY_JSON: arguments->json = text; return 0;
    case ARGP_KEY_ARG:
        if (state->arg_num < COUNT_OF(request->paths))
            request->paths[state->arg_num] = text;
        return 0;
    case ARGP_KEY_END:
        if (state->arg_num != COUNT_OF(request->paths))
            argp_error(state, "name two results written by --json: the one before, then the one after");
        else if (strcmp(request->paths[0], "-") == 0 && strcmp(request->paths[1], "-") == 0)
            argp_error(state, "only one of the results can come from standard input");
        return 0;
    default: return ARGP_ERR_UNKNOWN;
    }
}

static bool compare(const struct arguments *arguments, struct error *error) {
    const char *json = arguments->json;
    for (size_t i = 0; json && i < COUNT_OF(arguments->request.paths); i++)
        if (!output_spares_input(json, arguments->request.paths[i], error))
            return false;
    if (json && !output_can_be_made(json, OUTPUT_COMPARISON, error))
        return false;
    json_t *comparison = report_compare(&arguments->request, error), *warning;
    if (!comparison)
        return false;
    if (!json || strcmp(json, "-") != 0)
        report_comparison_text(comparison, arguments->rows, stdout);
    bool done = !json || report_json_write(json_incref(comparison), json, OUTPUT_COMPARISON, error);
    fflush(stdout);
    size_t i;
    json_array_foreach(json_object_get(comparison, "warnings"), i, warning) {
        fprintf(stderr, "strata: warning: %s\n", json_string_value(warning));
    }
    done = done && report_comparison_holds(comparison, error);
    json_decref(comparison);
    return done;
}

static int compare_main(int argc, char **argv) {
    static const struct argp_option options[] = {
        {"threshold", KEY_THRESHOLD, "[STAT=]PERCENT", 0,
         "Exit with status 1 if the time rises by more than this. With a statistic: +5% limits its rise, -5% its fall, "
         "and 5% both. May be repeated",
         0},
        {"as-is", KEY_AS_IS, NULL, 0, "Judge the thresholds even if a program failed, or a run left part of it out", 0},
        {"top", KEY_TOP, "N", 0, "Statistics and functions to print (12)", 0},
        {"json", KEY_JSON, "FILE", 0, "Write the whole comparison as JSON; with -, in place of the tables", 0},
        {0}};
    static const struct argp argp = {
        .options = options,
        .parser = parse_option,
        .args_doc = "BEFORE.json AFTER.json",
        .doc = "Sets two results side by side: the settings that differ, the CPI stacks, the statistics that moved "
               "most and, if both are from `strata profile`, the functions that changed."};
    struct arguments arguments = {.rows = DEFAULT_ROWS};
    argp_parse(&argp, argc, argv, 0, NULL, &arguments);
    struct error error;
    bool done = compare(&arguments, &error);
    for (size_t i = 0; i < arguments.request.threshold_count; i++)
        free((char *)arguments.thresholds[i].stat);
    free(arguments.thresholds);
    return done ? STATUS_DONE : command_fail(&error);
}

const struct command command_compare = {"compare", "Set two results side by side, or gate on a regression",
                                        compare_main};
