/* A run is one attempt, or several: for weighted regions, for each input alone, or after a checkpoint that this
 * version cannot load. */
#include "base/memory.h"
#include "config/plan.h"
#include "run/attempt.h"
#include "run/cold_start.h"
#include "run/history.h"
#include "run/reconcile.h"
#include "run/sampling.h"
#include "run/saved_run.h"
#include "run/shared_pages.h"
#include "run/side_runs.h"
#include "run/what_if.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static double host_clock(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

void run_result_free(struct run_result *result) {
    for (size_t i = 0; i < result->input_count; i++)
        free(result->inputs[i]);
    free(result->inputs);
    free(result->endings);
    for (size_t i = 0; i < result->histogram_count; i++) {
        free(result->histograms[i].name);
        free(result->histograms[i].buckets);
    }
    free(result->histograms);
    for (size_t i = 0; i < result->what_if_count; i++) {
        free(result->what_ifs[i].name);
        free(result->what_ifs[i].overrides);
    }
    free(result->what_ifs);
    settings_free(&result->settings);
    stat_list_free(&result->stats);
    stat_list_free(&result->series.names);
    free(result->series.values);
    stat_list_free(&result->host);
    warnings_free(&result->warnings);
    counters_free(result->counters);
    *result = (struct run_result){0};
}

static bool attach_observers(struct attempt *attempt, struct error *error) {
    for (const struct run_observer *observer = attempt->request->observers; observer; observer = observer->next)
        if (observer->attach && !observer->attach(observer->context, &attempt->machine, error))
            return false;
    return true;
}

static bool finish_observers(struct attempt *attempt, struct error *error) {
    for (const struct run_observer *observer = attempt->request->observers; observer; observer = observer->next)
        if (observer->finish && !observer->finish(observer->context, &attempt->machine, error))
            return false;
    return true;
}

static void describe_inputs(const struct attempt *attempt) {
    const struct run_request *request = attempt->request;
    struct run_result *result = attempt->result;
    result->inputs = allocate(request->input_count, sizeof(char *));
    result->endings = allocate(request->input_count, sizeof *result->endings);
    result->input_count = request->input_count;
    for (size_t i = 0; i < request->input_count; i++) {
        const struct run_input *input = &request->inputs[i];
        struct input_ending *ending = &result->endings[i];
        result->inputs[i] = text_copy(input->path);
        ending->ending = request->region_count ? attempt->feeds.whole_ending : trace_ending(attempt->feeds.sources[i]);
        if (!input->source && !input->is_live)
            ending->content = digest_path_sample(input->path);
        if (program_failed(&ending->ending)) {
            char *end = ending_describe_end(&ending->ending);
            warnings_add(&result->warnings, "%s: the program %s, so it may not have done its work", input->path, end);
            free(end);
        }
    }
}

static void describe(const struct attempt *attempt) {
    const struct run_request *request = attempt->request;
    struct run_result *result = attempt->result;
    describe_inputs(attempt);
    result->mode = request->mode;
    result->region = request->region;
    result->settings = plan_settings(attempt->machine.plan, attempt->machine.tile_count);
    if (attempt->plan || request->only_marked)
        counters_reconcile(result->counters);
    counters_add_stats(result->counters, true, &result->stats);
    if (request->sample)
        sampling_add_stats(&result->sample, &result->stats);
    counters_add_histograms(result->counters, result);
    if (request->mode == RUN_TIMING)
        simulation_add_queue_stats(attempt->machine.simulation, &result->host);
    cold_start_warn(result);
}

static bool take_through(struct attempt *attempt, struct error *error) {
    if (attempt->plan)
        return run_planned(attempt, 1, error);
    attempt->needs_separate_regions = attempt->request->region_count && attempt->request->regions_in_one_pass;
    return !attempt->needs_separate_regions &&
           (attempt->request->mode == RUN_TIMING ? run_with_timing : run_without_timing)(attempt, error);
}

static void add_warnings(struct warnings *warnings, const struct warnings *more) {
    for (size_t i = 0; i < more->count; i++)
        warnings_add(warnings, "%s", more->messages[i]);
}

static bool wire(struct attempt *attempt, struct error *error) {
    const struct run_request *request = attempt->request;
    struct machine_setup setup = {.plan = machine_config_plan(request->config),
                                  .timed = request->mode == RUN_TIMING,
                                  .kind = attempt->feeds.kind,
                                  .sources = attempt->feeds.sources,
                                  .source_count = attempt->feeds.count,
                                  .input_name = request->inputs->path,
                                  .seat = attempt->seat,
                                  .seats = attempt->seats,
                                  .host_threads = request->observers ? 1 : request->threads,
                                  .debug = &request->debug,
                                  .dump = request->dump,
                                  .on_finish = timing_core_finished,
                                  .context = attempt,
                                  .warnings = &attempt->result->warnings};
    return machine_wire(&attempt->machine, &setup, error);
}

/* Close the attempt whether or not this succeeds. */
static bool open_attempt(struct attempt *attempt, struct error *error) {
    struct run_result *result = attempt->result;
    add_warnings(&result->warnings, machine_config_warnings(attempt->request->config));
    if (!feeds_open(&attempt->feeds, attempt->request, attempt->seats ? 1 : MACHINE_MAX_CORES, &result->warnings,
                    error))
        return false;
    sampling_prepare(attempt);
    /* Observers come before the counters, since one may add a part that has some. */
    if (!wire(attempt, error) || !history_open(attempt, error) || !shared_pages_assign(attempt, error) ||
        !attach_observers(attempt, error))
        return false;
    result->counters = counters_create(&attempt->machine);
    result->series.interval = attempt->request->interval;
    attempt->sampler = sampler_create(&result->series, &attempt->machine, result->counters);
    return true;
}

static bool finish_attempt(struct attempt *attempt, struct error *error) {
    cold_start_settle(attempt);
    describe(attempt);
    return finish_observers(attempt, error);
}

static void close_attempt(struct attempt *attempt) {
    sampler_free(&attempt->sampler);
    history_close(attempt->history);
    machine_destroy(&attempt->machine);
    first_touchers_free(&attempt->touchers);
    feeds_close(&attempt->feeds);
    sampling_free(attempt->plan);
}

static bool make_attempt(struct attempt *attempt, struct error *error) {
    bool done = open_attempt(attempt, error) && take_through(attempt, error) && finish_attempt(attempt, error);
    close_attempt(attempt);
    return done;
}

static void close_sources(const struct run_request *request) {
    for (size_t i = 0; i < request->input_count; i++)
        trace_close(request->inputs[i].source);
}

/* Runs are repeatable, so a checkpoint whose state cannot be loaded still says all that is needed. */
static bool restore_or_replay(struct attempt *attempt, const struct checkpoint *checkpoint, struct error *error) {
    struct attempt restoring = *attempt;
    restoring.restored = checkpoint;
    bool done = make_attempt(&restoring, error);
    if (!restoring.restore_failed)
        return done;
    run_result_free(attempt->result);
    warnings_add(&attempt->result->warnings, "the run was replayed from its start: %s", error->message);
    return make_attempt(attempt, error);
}

static bool run_with_checkpoints(const struct run_request *request, struct run_result *result, struct error *error) {
    struct label label;
    struct checkpoint checkpoint = {0};
    bool done = label_describe(&label, request, error);
    struct attempt attempt = {.request = request, .result = result, .label = label.bytes, .label_bytes = label.size};
    if (!done)
        close_sources(request);
    else if (!request->checkpoint.restore)
        done = make_attempt(&attempt, error);
    else
        done = checkpoint_open(&checkpoint, request->checkpoint.restore, error) &&
               label_matches(&label, &checkpoint, error) && restore_or_replay(&attempt, &checkpoint, error);
    checkpoint_free(&checkpoint);
    free(label.bytes);
    return done;
}

struct run_request run_request_plain(const struct run_request *request) {
    struct run_request plain = *request;
    plain.run_alone_too = plain.what_if = false;
    plain.interval = 0;
    plain.checkpoint = (struct run_checkpoint){0};
    plain.debug = (struct debug_setup){0};
    plain.observers = NULL;
    return plain;
}

static bool run_region_apart(void *parts, size_t number, struct run_request *request, struct error *error) {
    request->region = request->regions[number].region;
    request->warm_without_timing |= request->regions_in_one_pass;
    request->regions_in_one_pass = false;
    return make_attempt(&(struct attempt){.request = request, .result = (struct run_result *)parts + number}, error) ||
           error_prefix(error, "the region at instruction %ju",
                        (uintmax_t)(request->region.skip + request->region.warmup));
}

static bool run_regions_apart(const struct run_request *request, struct run_result *result, struct error *error) {
    struct run_result *parts = allocate(request->region_count, sizeof *parts);
    double *weights = allocate(request->region_count, sizeof *weights);
    for (size_t i = 0; i < request->region_count; i++)
        weights[i] = request->regions[i].weight;
    uint64_t length;
    bool done = side_runs_make(request, request->region_count, run_region_apart, parts, error) &&
                identity_length(request, &length, error) &&
                run_results_combine(parts, weights, request->region_count, length, result, error);
    for (size_t i = 0; i < request->region_count; i++)
        run_result_free(&parts[i]);
    free(weights);
    free(parts);
    return done;
}

static bool run_regions(const struct run_request *request, struct run_result *result, struct error *error) {
    if (!identity_check(&request->regions_identity, request, error))
        return false;
    if (request->regions_in_one_pass) {
        struct attempt attempt = {.request = request, .result = result};
        bool done = make_attempt(&attempt, error);
        if (!attempt.needs_separate_regions)
            return done;
        run_result_free(result);
    }
    return run_regions_apart(request, result, error);
}

static double stat_or_zero(const struct run_result *result, const char *name) {
    const struct stat_value *stat = stat_list_find(&result->stats, name);
    return stat ? stat->value : 0;
}

/* On the same machine and the same core, with the other cores idle. It is not sampled, since the mix was not. */
static bool measure_alone(void *ipcs, size_t core, struct run_request *alone, struct error *error) {
    struct run_result result = {0};
    struct attempt attempt = {.request = alone, .result = &result, .seat = core, .seats = alone->input_count};
    alone->inputs += core;
    alone->input_count = 1;
    alone->sample = false;
    bool done = make_attempt(&attempt, error);
    ((double *)ipcs)[core] = stat_or_zero(&result, "ipc");
    run_result_free(&result);
    return done;
}

static bool add_speedups(const struct run_request *request, struct run_result *result, struct error *error) {
    double sum = 0, least = INFINITY, greatest = 0, ipcs[MACHINE_MAX_CORES];
    if (!side_runs_make(request, request->input_count, measure_alone, ipcs, error))
        return false;
    for (unsigned core = 0; core < request->input_count; core++) {
        double alone = ipcs[core];
        char name[32];
        snprintf(name, sizeof name, "core.%u.ipc", core);
        double speedup = ratio(stat_or_zero(result, name), alone);
        snprintf(name, sizeof name, "core.%u.ipc_alone", core);
        stat_list_add_real(&result->stats, name, alone);
        sum += speedup;
        least = fmin(least, speedup);
        greatest = fmax(greatest, speedup);
    }
    stat_list_add_real(&result->stats, "weighted_speedup", sum);
    stat_list_add_real(&result->stats, "fairness", ratio(least, greatest));
    return true;
}

static bool wants_checkpoints(const struct run_request *request) {
    return request->checkpoint.save || request->checkpoint.restore;
}

static bool check_request(const struct run_request *request, struct error *error) {
    if (request->run_alone_too && (request->input_count < 2 || request->mode != RUN_TIMING || request->region_count))
        return error_set(error, "--alone compares the programs of a mix; give several inputs, in timing mode");
    if (request->what_if && request->mode != RUN_TIMING)
        return error_set(error, "--what-if measures time; leave out --mode cache");
    if (request->sample &&
        (request->mode != RUN_TIMING || request->region_count || request->interval || wants_checkpoints(request)))
        return error_set(
            error,
            "--sample chooses for itself what to time; leave out --mode cache, --regions, --interval and checkpoints");
    for (size_t i = 0; wants_checkpoints(request) && i < request->input_count; i++)
        if (!input_can_repeat(&request->inputs[i]))
            return error_set(error,
                             "%s: it can be read only once, and a checkpoint needs it again; save it as a trace "
                             "file first",
                             request->inputs[i].path);
    return true;
}

static bool run_all(const struct run_request *request, struct run_result *result, struct error *error) {
    bool done = wants_checkpoints(request) ? run_with_checkpoints(request, result, error)
                : request->region_count    ? run_regions(request, result, error)
                                        : make_attempt(&(struct attempt){.request = request, .result = result}, error);
    bool needs_alone_runs = request->run_alone_too || (request->what_if && request->input_count > 1);
    return done && (!needs_alone_runs || add_speedups(request, result, error)) &&
           (!request->what_if || what_if_measure(request, result, error));
}

static bool run_from_copies(const struct run_request *request, struct run_result *result, struct error *error) {
    struct feeds keeper;
    struct warnings warnings = {0};
    struct run_input inputs[MACHINE_MAX_CORES];
    struct run_request repeatable = *request;
    repeatable.inputs = inputs;
    bool done = feeds_keep_copies(&keeper, request, inputs, &warnings, error) && run_all(&repeatable, result, error);
    feeds_close(&keeper);
    add_warnings(&result->warnings, &warnings);
    warnings_free(&warnings);
    return done;
}

static bool needs_symbols(const struct run_request *request) {
    const struct run_observer *observer = request->observers;
    while (observer && !observer->needs_symbols)
        observer = observer->next;
    return observer;
}

bool machine_run(const struct run_request *request, struct run_result *result, struct error *error) {
    double started = host_clock();
    *result = (struct run_result){0};
    if (!check_request(request, error)) {
        close_sources(request);
        return false;
    }
    bool reads_again = needs_symbols(request) || history_is_wanted(request) || request->run_alone_too ||
                       request->what_if || request->region_count;
    bool done = (reads_again ? run_from_copies : run_all)(request, result, error);
    result->host_seconds = host_clock() - started;
    return done;
}

static bool refuse_sharing(const struct run_request *request, struct error *error) {
    return error_set(error, "%s: only samples of a file can share a pass; run each machine by itself",
                     request->inputs->path);
}

bool machine_run_together(const struct run_request *request, const struct machine_config *const *configs, size_t count,
                          struct run_result *results, struct error *error) {
    double started = host_clock();
    struct run_request *requests = allocate(count, sizeof *requests);
    struct attempt *attempts = allocate(count, sizeof *attempts);
    memset(results, 0, count * sizeof *results);
    bool done = check_request(request, error) &&
                ((request->sample && input_can_repeat(request->inputs)) || refuse_sharing(request, error));
    size_t opened = 0;
    for (; done && opened < count; opened++) {
        requests[opened] = run_request_plain(request);
        requests[opened].config = configs[opened];
        attempts[opened] = (struct attempt){.request = &requests[opened], .result = &results[opened]};
        done = open_attempt(&attempts[opened], error) && (attempts[opened].plan || refuse_sharing(request, error));
    }
    done = done && run_planned(attempts, count, error);
    for (size_t i = 0; done && i < count; i++) {
        done = finish_attempt(&attempts[i], error);
        results[i].host_seconds = (host_clock() - started) / (double)count;
    }
    for (size_t i = 0; i < opened; i++)
        close_attempt(&attempts[i]);
    free(attempts);
    free(requests);
    return done;
}
