#include "report/profile.h"
#include "base/output.h"
#include "report/result.h"
#include "report/text.h"
#include "strata/command.h"
#include "strata/options.h"
#include "strata/run_outputs.h"

enum profile_file { FILE_JSON, FILE_HTML, FILE_CALLGRIND, FILE_FOLDED, FILE_COUNT };
enum { KEY_FILES = 256, KEY_TOP = KEY_FILES + FILE_COUNT, KEY_SOURCE, KEY_INNERMOST, DEFAULT_ROWS = 10 };

static const enum output_kind file_kinds[FILE_COUNT] = {OUTPUT_RESULT, OUTPUT_PAGE, OUTPUT_CALLGRIND,
                                                        OUTPUT_FOLDED_STACKS};

struct arguments {
    struct machine_options machine;
    struct run_request request;
    struct run_inputs inputs;
    const char *paths[FILE_COUNT];
    const char *source;
    uint64_t rows;
    unsigned flags; /* enum profile_flag */
};

static struct run_outputs outputs_of(const struct arguments *arguments) {
    return (struct run_outputs){arguments->paths, file_kinds, FILE_COUNT};
}

static error_t parse_option(int key, char *text, struct argp_state *state) {
    struct arguments *arguments = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &arguments->machine;
        state->child_inputs[1] = &arguments->request;
        state->child_inputs[2] = &arguments->inputs;
        return 0;
    case KEY_FILES + FILE_JSON:
    case KEY_FILES + FILE_HTML:
    case KEY_FILES + FILE_CALLGRIND:
    case KEY_FILES + FILE_FOLDED: arguments->paths[key - KEY_FILES] = text; return 0;
    case KEY_TOP: arguments->rows = command_count(state, "--top", text); return 0;
    case KEY_SOURCE: arguments->source = text; return 0;
    case KEY_INNERMOST: arguments->flags |= PROFILE_INNERMOST; return 0;
    case ARGP_KEY_END:
        if (!arguments->inputs.count)
            argp_error(state, "name a trace, or a program after --");
        if (arguments->paths[FILE_CALLGRIND] || arguments->paths[FILE_FOLDED])
            arguments->flags |= PROFILE_CALL_PATHS;
        if (arguments->request.sample && (arguments->flags & PROFILE_CALL_PATHS))
            argp_error(state, "--callgrind and --folded follow every call, and --sample skips most; leave out one");
        return 0;
    default: return ARGP_ERR_UNKNOWN;
    }
}

static bool write_paths(enum profile_file file, const char *path, const struct run_result *result,
                        const struct profile *profile, struct error *error) {
    struct output output;
    if (!output_open(&output, path, file_kinds[file], error))
        return false;
    if (file == FILE_CALLGRIND)
        report_callgrind(profile, result->inputs[0], output.file);
    else
        report_folded_stacks(profile, output.file);
    return output_commit(&output, error);
}

static bool report(const struct arguments *arguments, const struct run_result *result, const struct profile *profile,
                   struct error *error) {
    const char *const *paths = arguments->paths;
    if (!run_outputs_take_stdout(outputs_of(arguments))) {
        report_text_endings(result, stdout);
        report_text_sample(result, stdout);
        report_profile_text(profile, arguments->rows, stdout);
        report_profile_source(profile, arguments->rows, arguments->source, stdout);
    }
    for (unsigned file = FILE_CALLGRIND; file < FILE_COUNT; file++)
        if (paths[file] && !write_paths(file, paths[file], result, profile, error))
            return false;
    if (!paths[FILE_JSON] && !paths[FILE_HTML])
        return true;
    return report_write_profile(report_json_run(result), profile, arguments->source, paths[FILE_JSON], paths[FILE_HTML],
                                error);
}

static bool run(struct arguments *arguments, struct machine_config *config, struct error *error) {
    profile_prepare_machine(config);
    if (!machine_config_check(config, error) ||
        !run_outputs_check(outputs_of(arguments), &arguments->inputs, config, error))
        return false;
    struct profile profile = {0};
    struct profiler *profiler = profiler_create(&profile, arguments->flags);
    struct run_result result;
    arguments->request.config = config;
    arguments->request.interval = arguments->paths[FILE_HTML] && !arguments->request.sample ? INTERVAL_FITTED : 0;
    arguments->request.observers = profiler_observer(profiler);
    arguments->inputs.record.output_to_stderr = run_outputs_take_stdout(outputs_of(arguments));
    bool done = run_inputs_run(&arguments->inputs, &arguments->request, &result, error);
    profiler_destroy(profiler);
    if (profile.cut_paths)
        warnings_add(&result.warnings,
                     "there are over %d call paths, so the later ones keep only their last call; narrow the region "
                     "with --skip and --limit",
                     PROFILE_MOST_PATHS);
    if (profile.views[VIEW_INSTRUCTIONS].count == 1 && !profile.views[VIEW_INSTRUCTIONS].items->pc)
        warnings_add(&result.warnings, "%s has no PCs, so no code can be blamed; use a trace that has them",
                     result.inputs[0]);
    done = done && report(arguments, &result, &profile, error);
    fflush(stdout);
    command_warn(&result.warnings);
    run_result_free(&result);
    profile_free(&profile);
    return done;
}

static int profile_main(int argc, char **argv) {
    static const struct argp_option options[] = {
        {"top", KEY_TOP, "N", 0, "Rows in each printed table (10)", 0},
        {"json", KEY_FILES + FILE_JSON, "FILE", 0, "Write the result, with every row; with -, in place of the tables",
         0},
        {"html", KEY_FILES + FILE_HTML, "FILE", 0, "Write the result as a page", 0},
        {"callgrind", KEY_FILES + FILE_CALLGRIND, "FILE", 0, "Write costs and call edges for KCachegrind", 0},
        {"folded", KEY_FILES + FILE_FOLDED, "FILE", 0, "Write cycles by call stack, for a flame graph", 0},
        {"source", KEY_SOURCE, "DIR", 0, "Look here for source files that have moved", 0},
        {"innermost", KEY_INNERMOST, NULL, 0, "Charge lines of system headers too, not the lines that led to them", 0},
        {0}};
    static const struct argp_child children[] = {{&machine_argp, 0, "The machine:", 1},
                                                 {&replay_argp, 0, "The region:", 2},
                                                 {&run_inputs_argp, 0, "A program after --:", 3},
                                                 {0}};
    static const struct argp argp = {.options = options,
                                     .parser = parse_option,
                                     .args_doc = "INPUT...\n-- PROGRAM [ARG...]",
                                     .doc =
                                         "Says which functions, source lines, instructions and data the cycles, misses "
                                         "and mispredictions go to.",
                                     .children = children};
    struct arguments arguments = {.rows = DEFAULT_ROWS};
    argp_parse(&argp, argc, argv, ARGP_IN_ORDER, NULL, &arguments);
    struct error error;
    struct machine_config *config = machine_options_config(&arguments.machine, &error);
    bool done = config && run(&arguments, config, &error);
    machine_config_free(config);
    run_inputs_free(&arguments.inputs);
    machine_options_free(&arguments.machine);
    return done ? STATUS_DONE : command_fail(&error);
}

const struct command command_profile = {"profile", "Say which code and data the cycles go to", profile_main};
