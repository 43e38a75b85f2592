#include "analysis/phases/cluster.h"
#include "analysis/phases/origin.h"
#include "base/memory.h"
#include "base/output.h"
#include "report/json.h"
#include "strata/command.h"
#include "strata/progress.h"
#include "strata/run_outputs.h"
#include "strata/trace_options.h"
#include "trace/open.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { OPTION_JSON = 256, OPTION_INTERVAL, OPTION_MAX_K, OPTION_SEED, OPTION_CODE_ONLY, OPTION_BB };
enum { USUAL_MAX_CLUSTERS = 12, TIMELINE_WIDTH = 100 };
enum { FILE_JSON, FILE_REGIONS, FILE_SIMPOINTS, FILE_WEIGHTS, FILE_VECTORS, FILE_COUNT };

static const enum output_kind file_kinds[FILE_COUNT] = {OUTPUT_RESULT, OUTPUT_RESULT, OUTPUT_SIMPOINTS,
                                                        OUTPUT_SIMPOINTS, OUTPUT_BLOCK_VECTORS};

struct arguments {
    struct trace_arguments trace;
    struct profile_options profile;
    struct cluster_options cluster;
    const char *json, *prefix, *vectors;
};

struct job {
    struct arguments *arguments;
    struct output files[FILE_COUNT];
    char *paths[FILE_COUNT]; /* NULL where one was not asked for */
    struct intervals intervals;
    struct phases phases;
    uint8_t *labels;
};

static error_t parse_option(int key, char *text, struct argp_state *state) {
    struct arguments *arguments = state->input;
    switch (key) {
    case ARGP_KEY_INIT: state->child_inputs[0] = &arguments->trace; return 0;
    case 'o': arguments->prefix = text; return 0;
    case OPTION_JSON: arguments->json = text; return 0;
    case OPTION_BB: arguments->vectors = text; return 0;
    case OPTION_CODE_ONLY: arguments->profile.code_only = true; return 0;
    case OPTION_SEED:
        arguments->profile.seed = arguments->cluster.seed = command_count(state, "--seed", text);
        return 0;
    case OPTION_INTERVAL:
        arguments->profile.interval_length = command_count(state, "--interval", text);
        if (!arguments->profile.interval_length)
            argp_error(state, "--interval is 0; give a number of instructions, such as 10M");
        return 0;
    case 'k':
    case OPTION_MAX_K: {
        uint64_t count = command_count(state, key == 'k' ? "-k" : "--max-k", text);
        if (count < 1 || count > CLUSTERS_MAX)
            argp_error(state, "there cannot be %s clusters; give 1 to %d", text, CLUSTERS_MAX);
        arguments->cluster.max_clusters = count;
        arguments->cluster.exactly = key == 'k';
        return 0;
    }
    default: return ARGP_ERR_UNKNOWN;
    }
}

static void name_files(struct job *job) {
    const struct arguments *arguments = job->arguments;
    job->paths[FILE_JSON] = arguments->json ? text_copy(arguments->json) : NULL;
    job->paths[FILE_VECTORS] = arguments->vectors ? text_copy(arguments->vectors) : NULL;
    if (!arguments->prefix)
        return;
    struct stat status;
    bool folder = stat(arguments->prefix, &status) == 0 && S_ISDIR(status.st_mode);
    char *prefix =
        folder ? phases_prefix_for_writing(arguments->prefix, arguments->trace.path) : text_copy(arguments->prefix);
    job->paths[FILE_REGIONS] = text_format("%s" PHASES_ENDING, prefix);
    job->paths[FILE_SIMPOINTS] = text_format("%s.simpoints", prefix);
    job->paths[FILE_WEIGHTS] = text_format("%s.weights", prefix);
    free(prefix);
}

static struct run_outputs outputs_of(const struct job *job) {
    return (struct run_outputs){(const char *const *)job->paths, file_kinds, FILE_COUNT};
}

static bool open_files(struct job *job, struct error *error) {
    name_files(job);
    bool done = run_outputs_spare(outputs_of(job), job->arguments->trace.path, error) &&
                run_outputs_can_be_made(outputs_of(job), error);
    for (int i = 0; done && i < FILE_COUNT; i++)
        done = !job->paths[i] || output_open(&job->files[i], job->paths[i], file_kinds[i], error);
    return done;
}

static bool profile_trace(struct job *job, struct trace_source *source, struct error *error) {
    if (!source)
        return false;
    struct trace_progress progress = trace_progress_start(source);
    struct profile_options options = job->arguments->profile;
    options.interval_length = options.interval_length ? options.interval_length : intervals_usual_length(&source->info);
    options.vectors = job->files[FILE_VECTORS].file;
    options.watcher = trace_progress_watch;
    options.context = &progress;
    bool done = intervals_from_trace(source, &options, &job->intervals, error);
    progress_clear(&progress.bar);
    if (source->info.threads > 1 && !job->arguments->trace.options.lanes)
        warnings_add(&job->arguments->trace.warnings,
                     "%s: its threads are taken as one stream, in recorded order; the regions suit one core only",
                     source->name);
    trace_close(source);
    return done;
}

static bool read_intervals(struct job *job, struct error *error) {
    struct arguments *arguments = job->arguments;
    struct trace_arguments *trace = &arguments->trace;
    if (trace->options.format || trace->options.lanes || trace_is_folder(trace->path))
        return profile_trace(job, trace_arguments_open(trace, error), error);
    struct input *input = input_open(trace->path, error);
    if (!input || !input_fill(input, INPUT_WINDOW_MAX, error)) {
        input_close(input);
        return false;
    }
    trace->options.warnings = &trace->warnings;
    if (!intervals_recognise_vectors(input)) {
        if (!input->regular)
            return profile_trace(job, trace_open_input(input, &trace->options, error), error);
        input_close(input);
        return profile_trace(job, trace_arguments_open(trace, error), error);
    }
    if (arguments->vectors || arguments->profile.interval_length) {
        input_close(input);
        return error_set(error, "%s: it holds basic-block vectors already; leave out --bb and --interval", trace->path);
    }
    return intervals_from_vectors(input, arguments->profile.seed, &job->intervals, error);
}

static uint64_t total_length(const struct intervals *intervals) {
    return intervals->items[intervals->count - 1].start + intervals->items[intervals->count - 1].length;
}

/* The last may be short, and Valgrind's first is one too long. */
static uint64_t interval_length(const struct intervals *intervals) {
    return intervals->items[intervals->count > 2].length;
}

static uint64_t simulated_length(const struct phases *phases) {
    uint64_t sum = 0;
    for (size_t i = 0; i < phases->count; i++)
        sum += phases->items[i].length;
    return sum;
}

static char phase_letter(size_t phase) {
    static const char letters[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    return phase < strlen(letters) ? letters[phase] : (char)'?';
}

static void print_phases(const struct job *job) {
    const struct intervals *intervals = &job->intervals;
    printf("%" PRIu64 " instructions, in %zu interval%s of %" PRIu64 "\n\n", total_length(intervals), intervals->count,
           intervals->count == 1 ? "" : "s", interval_length(intervals));
    printf("phase  %8s  %14s  %11s  %7s\n", "interval", "start", "length", "weight");
    for (size_t i = 0; i < job->phases.count; i++) {
        const struct phase *phase = &job->phases.items[i];
        printf("%c      %8" PRIu64 "  %14" PRIu64 "  %11" PRIu64 "  %6.2f%%\n", phase_letter(i), phase->interval,
               phase->start, phase->length, 100 * phase->weight);
    }
    printf("\nover time  ");
    size_t width = min_u64(intervals->count, TIMELINE_WIDTH);
    for (size_t i = 0; i < width; i++)
        putchar(phase_letter(job->labels[(2 * i + 1) * intervals->count / (2 * width)]));
    printf("\n\nThese regions are %.1f%% of the program; the rest only warms them.\n",
           100 * ratio((double)simulated_length(&job->phases), (double)total_length(intervals)));
    if (job->paths[FILE_REGIONS])
        printf("To run them, give `run` or `sweep` the option --regions %s\n", job->paths[FILE_REGIONS]);
    else
        puts("To keep them for `run --regions`, add -o PREFIX.");
}

static json_t *describe(const struct job *job, double seconds) {
    const struct arguments *arguments = job->arguments;
    struct stat_list stats = {0};
    stat_list_add_count(&stats, "instructions", total_length(&job->intervals));
    stat_list_add_count(&stats, "phases.intervals", job->intervals.count);
    stat_list_add_count(&stats, "phases.interval_length", interval_length(&job->intervals));
    stat_list_add_count(&stats, "phases.regions", job->phases.count);
    stat_list_add_count(&stats, "phases.simulated", simulated_length(&job->phases));
    json_t *config = json_pack("{si sb sb so}", "simpoint.max_k", arguments->cluster.max_clusters, "simpoint.exact_k",
                               arguments->cluster.exactly, "simpoint.code_only", arguments->profile.code_only,
                               "simpoint.seed", report_json_count(arguments->cluster.seed));
    json_t *result = report_json_result(
        &(struct result_parts){&arguments->trace.path, 1, config, &stats, &arguments->trace.warnings, seconds});
    stat_list_free(&stats);
    json_t *phases = phases_to_json(&job->phases), *labels = json_array();
    for (size_t i = 0; i < job->intervals.count; i++)
        json_array_append_new(labels, json_integer(job->labels[i]));
    json_object_set_new(phases, "labels", labels);
    json_object_set_new(result, "phases", phases);
    if (job->phases.trace_path)
        json_object_set_new(json_object_get(result, "host"), "trace_path", report_json_text(job->phases.trace_path));
    return result;
}

/* The files belong together, so none takes its name until all are written. */
static bool write_files(struct job *job, double seconds, struct error *error) {
    if (job->paths[FILE_REGIONS]) {
        report_json_print(describe(job, seconds), job->files[FILE_REGIONS].file);
        phases_write_simpoints(&job->phases, job->files[FILE_SIMPOINTS].file);
        phases_write_weights(&job->phases, job->files[FILE_WEIGHTS].file);
    }
    if (job->paths[FILE_JSON])
        report_json_print(describe(job, seconds), job->files[FILE_JSON].file);
    bool done = true;
    for (int i = 0; done && i < FILE_COUNT; i++)
        done = !job->paths[i] || output_check(&job->files[i], error);
    for (int i = 0; done && i < FILE_COUNT; i++)
        done = !job->paths[i] || output_commit(&job->files[i], error);
    return done;
}

static void note_origin(struct job *job) {
    const struct trace_arguments *trace = &job->arguments->trace;
    struct trace_identity *identity = &job->phases.identity;
    *identity = job->intervals.identity;
    identity->approximate = !identity->instructions;
    if (!identity->approximate && !trace->options.lanes) /* one thread's regions do not fit the whole file */
        identity->content = digest_path_sample(trace->path);
    job->phases.trace_path = realpath(trace->path, NULL);
}

static bool find_phases(struct job *job, struct error *error) {
    const struct arguments *arguments = job->arguments;
    struct progress clock = progress_start("");
    command_catch_interrupts();
    if (!open_files(job, error) || !read_intervals(job, error))
        return false;
    if (!job->intervals.count)
        return error_set(error, "%s: it holds no instructions, so it has no phases; check the trace",
                         arguments->trace.path);
    job->labels = allocate(job->intervals.count, 1);
    intervals_cluster(&job->intervals, &arguments->cluster, &job->phases, job->labels);
    note_origin(job);
    if (!command_not_interrupted(error) || !write_files(job, progress_seconds(&clock), error))
        return false;
    if (!run_outputs_take_stdout(outputs_of(job)))
        print_phases(job);
    return true;
}

static int simpoint_main(int argc, char **argv) {
    static const struct argp_option options[] = {
        {"output", 'o', "PREFIX", 0,
         "Write PREFIX" PHASES_ENDING ", PREFIX.simpoints and PREFIX.weights; in a folder they take the input's name",
         0},
        {"interval", OPTION_INTERVAL, "N", 0,
         "Instructions in each interval (default: about a 500th of the trace, or 1M if its length is unknown)", 0},
        {"max-k", OPTION_MAX_K, "N", 0, "The most regions to choose (default: 12)", 0},
        {NULL, 'k', "N", 0, "Choose exactly this many regions", 0},
        {"seed", OPTION_SEED, "N", 0, "For the projection and the clustering (default: 1)", 0},
        {"code-only", OPTION_CODE_ONLY, NULL, 0, "Compare basic-block vectors alone, without the data's locality", 0},
        {"bb", OPTION_BB, "FILE", 0, "Write the basic-block vectors in SimPoint's format", 0},
        {"json", OPTION_JSON, "FILE", 0, "Write the result as JSON too; with -, write only that", 0},
        {0}};
    static const struct argp_child children[] = {{.argp = &trace_argp}, {0}};
    static const struct argp argp = {
        .options = options,
        .parser = parse_option,
        .doc = "Finds a program's phases, and picks a weighted region to stand for each. INPUT is a trace, or a .bb "
               "file of basic-block vectors.",
        .children = children};
    struct arguments arguments = {.profile.seed = 1, .cluster = {.max_clusters = USUAL_MAX_CLUSTERS, .seed = 1}};
    struct error error;
    argp_parse(&argp, argc, argv, 0, NULL, &arguments);
    struct job job = {.arguments = &arguments};
    bool done = find_phases(&job, &error);
    for (int i = 0; i < FILE_COUNT; i++) {
        output_abandon(&job.files[i]);
        free(job.paths[i]);
    }
    intervals_free(&job.intervals);
    phases_free(&job.phases);
    free(job.labels);
    return trace_arguments_finish(&arguments.trace, done, &error);
}

const struct command command_simpoint = {"simpoint", "Pick weighted regions that stand for a long program",
                                         simpoint_main};
