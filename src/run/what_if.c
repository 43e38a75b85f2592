#include "run/what_if.h"

#include "base/memory.h"
#include "config/plan.h"
#include "run/mix.h"
#include "run/side_runs.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

struct experiment {
    const char *name;
    const char *keys;  /* a pattern for fnmatch, which covers each core's own settings too */
    const char *value; /* NULL doubles each */
    const char *needs; /* the end of the name of a statistic, which only a run that has this limit reports */
    bool bound;
};

#define ANY_CORE "?(.+([0-9]))"

static const struct experiment experiments[] = {
    {"perfect branches", "branch" ANY_CORE ".predictor", "perfect", "branch.mpki", true},
    {"perfect TLBs", "mmu" ANY_CORE ".tlbs", "off", "dtlb.misses", true},
    {"huge pages", "mmu.page_size", "2MiB", "dtlb.misses", false},
    {"no page faults", "mmu.fault_latency", "0", "mmu.faults", false},
    {"twice the ROB", "core" ANY_CORE ".rob", NULL, "ipc", false},
    {"twice the ROB, queues and registers",
     "core" ANY_CORE ".@(rob|issue_queue|load_queue|store_queue|*t_registers|fp_registers)", NULL, "ipc", false},
    {"twice the MSHRs", "!(?tlb*).mshrs", NULL, ".merges", false},
    {"twice the DRAM bandwidth", "dram.channels", NULL, "dram.reads", false},
};

/* The overrides as the user would type them, or NULL if there are none. */
static char *apply(const struct experiment *experiment, const struct settings *settings,
                   struct machine_config *config) {
    char *typed = NULL;
    for (const struct setting *setting = settings->items; setting < settings->items + settings->count; setting++) {
        if (fnmatch(experiment->keys, setting->key, FNM_EXTMATCH) != 0)
            continue;
        char *value =
            experiment->value ? text_copy(experiment->value) : text_format("%ju", 2 * (uintmax_t)setting->number);
        if (strcmp(value, setting->text) != 0) {
            machine_config_set(config, setting->key, value);
            char *longer = text_format("%s%s-s %s=%s", typed ? typed : "", typed ? " " : "", setting->key, value);
            free(typed);
            typed = longer;
        }
        free(value);
    }
    return typed;
}

/* A mix is judged by its weighted speed-up, and anything else by its time. */
static double speedup_of(const struct run_result *outcome, const struct run_result *baseline) {
    struct mix changed = mix_of(outcome), unchanged = mix_of(baseline);
    double speedup = unchanged.count ? mix_speedup(&changed, &unchanged)
                                     : ratio(stat_list_find(&baseline->stats, "seconds")->value,
                                             stat_list_find(&outcome->stats, "seconds")->value);
    free(changed.programs);
    free(unchanged.programs);
    return speedup;
}

static void insert_in_order(struct run_result *result, struct what_if outcome) {
    size_t place = result->what_if_count;
    APPEND(result->what_ifs, result->what_if_count, result->what_if_capacity) = outcome;
    for (; place && result->what_ifs[place - 1].speedup < outcome.speedup; place--)
        result->what_ifs[place] = result->what_ifs[place - 1];
    result->what_ifs[place] = outcome;
}

static bool applies(const struct experiment *experiment, const struct stat_list *stats) {
    size_t ending = strlen(experiment->needs);
    for (const struct stat_value *stat = stats->values; stat < stats->values + stats->count; stat++)
        if (strlen(stat->name) >= ending && strcmp(stat->name + strlen(stat->name) - ending, experiment->needs) == 0)
            return true;
    return false;
}

/* An experiment that is worth a run. */
struct trial {
    struct what_if outcome;
    struct machine_config *config;
};

struct trials {
    const struct run_request *request;
    struct run_result *baseline;
    struct trial *items;
    size_t count, capacity;
};

static void plan_trial(struct trials *trials, const struct experiment *experiment) {
    struct run_result *baseline = trials->baseline;
    if (!applies(experiment, &baseline->stats))
        return;
    struct machine_config *config = machine_config_copy(trials->request->config);
    char *typed = apply(experiment, &baseline->settings, config);
    struct error objection;
    if (typed && machine_config_check(config, &objection)) {
        APPEND(trials->items, trials->count, trials->capacity) = (struct trial){
            {.name = text_copy(experiment->name), .overrides = typed, .bound = experiment->bound}, config};
        return;
    }
    if (typed)
        warnings_add(&baseline->warnings, "'%s' was not tried: %s", experiment->name, objection.message);
    machine_config_free(config);
    free(typed);
}

static void plan_perfect_cache(struct trials *trials, const char *cache) {
    char name[CACHE_NAME_MAX + 16], keys[CACHE_NAME_MAX + 32];
    snprintf(name, sizeof name, "perfect %s", cache);
    snprintf(keys, sizeof keys, "%s" ANY_CORE ".perfect", cache);
    plan_trial(trials, &(struct experiment){name, keys, "on", "ipc", true});
}

/* The first adds a prefetcher or replaces another kind; the second applies only where that one is there already. */
static void plan_prefetching(struct trials *trials, const char *cache) {
    char keys[CACHE_NAME_MAX + 64];
    snprintf(keys, sizeof keys, "%s" ANY_CORE ".prefetcher", cache);
    plan_trial(trials, &(struct experiment){"prefetching", keys, "combined", "ipc", false});
    snprintf(keys, sizeof keys, "%s" ANY_CORE ".prefetcher.?(stride_)distance", cache);
    if (!trials->count || strcmp(trials->items[trials->count - 1].outcome.name, "prefetching") != 0)
        plan_trial(trials, &(struct experiment){"prefetching twice as far", keys, NULL, "ipc", false});
}

static bool run_trial(void *context, size_t number, struct run_request *request, struct error *error) {
    const struct trials *trials = context;
    struct trial *trial = &trials->items[number];
    struct run_result result;
    request->config = trial->config;
    bool done = machine_run(request, &result, error);
    if (done) {
        const struct stat_value *ipc = stat_list_find(&result.stats, "ipc");
        trial->outcome.ipc = ipc ? ipc->value : 0;
        trial->outcome.speedup = speedup_of(&result, trials->baseline);
    }
    run_result_free(&result);
    return done;
}

bool what_if_measure(const struct run_request *request, struct run_result *result, struct error *error) {
    const struct hierarchy *hierarchy = &machine_config_plan(request->config)->hierarchy;
    struct trials trials = {.request = request, .baseline = result};
    /* Of changes that gain the same, the one planned first leads. So the narrowest go first, then from memory inwards.
     */
    plan_trial(&trials,
               &(struct experiment){"no coherence misses", "machine.coherent", "off", ".coherence_misses", true});
    for (unsigned cache = hierarchy->count; cache--;)
        plan_perfect_cache(&trials, hierarchy->names[cache]);
    if (hierarchy->count)
        plan_prefetching(&trials, hierarchy->names[hierarchy->split]);
    for (size_t i = 0; i < COUNT_OF(experiments); i++)
        plan_trial(&trials, &experiments[i]);
    bool done = side_runs_make(request, trials.count, run_trial, &trials, error);
    for (size_t i = 0; i < trials.count; i++) {
        insert_in_order(result, trials.items[i].outcome);
        machine_config_free(trials.items[i].config);
    }
    free(trials.items);
    return done;
}
