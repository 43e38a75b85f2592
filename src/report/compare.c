#include "report/compare.h"

#include "base/memory.h"
#include "base/spelling.h"
#include "report/comparable.h"
#include "report/document.h"
#include "report/result.h"
#include "run/mix.h"

#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct pair {
    json_t *before, *after;
};

static struct pair members(struct pair objects, const char *name) {
    return (struct pair){json_object_get(objects.before, name), json_object_get(objects.after, name)};
}

static double number_in(const json_t *object, const char *name) {
    const json_t *value = json_object_get(object, name);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

static json_t *real_or_null(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

static double change_of(double before, double after) {
    return before == after ? 0 : (after - before) / fabs(before);
}

static json_t *row_of(const char *name, struct pair values) {
    return json_pack("{ss sO? sO?}", "name", name, "before", values.before, "after", values.after);
}

/* Every name of either object, as the members of a new one. */
static json_t *names_of(struct pair objects) {
    json_t *names = json_object();
    json_object_update(names, objects.before);
    json_object_update(names, objects.after);
    return names;
}

struct ranking {
    struct ranked {
        double weight;
        size_t place;
        json_t *row;
    } * rows;
    size_t count, capacity;
};

static void rank(struct ranking *ranking, double weight, json_t *row) {
    struct ranked ranked = {weight, ranking->count, row};
    APPEND(ranking->rows, ranking->count, ranking->capacity) = ranked;
}

static int by_weight(const void *left, const void *right) {
    const struct ranked *a = left, *b = right;
    return a->weight != b->weight ? (a->weight < b->weight ? 1 : -1) : (a->place > b->place) - (a->place < b->place);
}

static json_t *heaviest_first(struct ranking *ranking) {
    json_t *list = json_array();
    if (ranking->count)
        qsort(ranking->rows, ranking->count, sizeof *ranking->rows, by_weight);
    for (size_t i = 0; i < ranking->count; i++)
        json_array_append_new(list, ranking->rows[i].row);
    free(ranking->rows);
    return list;
}

static json_t *settings_that_differ(struct pair documents) {
    struct pair texts = {report_document_settings(documents.before), report_document_settings(documents.after)};
    json_t *list = json_array(), *names = names_of(texts), *unused;
    const char *key;
    json_object_foreach(names, key, unused) {
        struct pair values = members(texts, key);
        if (!json_equal(values.before, values.after))
            json_array_append_new(list, row_of(key, values));
    }
    json_decref(names);
    json_decref(texts.before);
    json_decref(texts.after);
    return list;
}

static bool is_cause(const char *name) {
    return fnmatch("cpi.+([!.])", name, FNM_EXTMATCH) == 0;
}

/* The ratio of the two values, after adding to both an amount too small to matter, so that a rise from 1 miss to 3
 * does not outrank one from 1 million to 2. The figures that people look at first count for more. */
static double weight_of_move(const char *name, struct pair values, double work) {
    static const char leading[] = "@(ipc|seconds|*.@(misses|mispredictions|latency_cycles)|*_@(speedup|sharing_misses)|"
                                  "*.@(capacity|conflict)_misses|dram.@(reads|writes|row_hit_rate|read_latency_ns))";
    double slight = json_is_integer(values.before) ? fmax(work / 1000, 1) : 1;
    double before = fabs(json_number_value(values.before)), after = fabs(json_number_value(values.after));
    return fabs(log((after + slight) / (before + slight))) * (fnmatch(leading, name, FNM_EXTMATCH) == 0 ? 3 : 1);
}

static json_t *stats_that_moved(struct pair stats) {
    double work = fmax(number_in(stats.before, "instructions"), number_in(stats.before, "loads"));
    struct ranking ranking = {0};
    const char *name;
    json_t *value;
    json_object_foreach(stats.before, name, value) {
        double change = change_of(number_in(stats.before, name), number_in(stats.after, name));
        if (change == 0 || isnan(change) || is_cause(name))
            continue;
        json_t *row = row_of(name, members(stats, name));
        json_object_set_new(row, "change", real_or_null(change));
        rank(&ranking, weight_of_move(name, members(stats, name), work), row);
    }
    return heaviest_first(&ranking);
}

static json_t *cpi_stacks(struct pair stats) {
    json_t *list = json_array(), *names = names_of(stats), *unused;
    const char *name;
    json_object_foreach(names, name, unused) {
        if (is_cause(name))
            json_array_append_new(list, row_of(name + strlen("cpi."), members(stats, name)));
    }
    json_decref(names);
    return list;
}

/* By name alone, as a rebuilt program has other addresses and may have another file name. */
static json_t *cycles_by_function(const json_t *profile) {
    json_t *sums = json_object(), *row;
    size_t i;
    json_array_foreach(json_object_get(profile, "functions"), i, row) {
        const char *name = json_string_value(json_object_get(row, "name"));
        double sum = json_number_value(json_object_get(sums, name)) + number_in(row, "cycles");
        json_object_set_new(sums, name, report_json_count((uint64_t)fmin(fmax(sum, 0), 0x1p63)));
    }
    return sums;
}

static json_t *functions_that_changed(struct pair profiles) {
    if (!profiles.before || !profiles.after)
        return json_null();
    struct pair cycles = {cycles_by_function(profiles.before), cycles_by_function(profiles.after)};
    struct ranking ranking = {0};
    json_t *names = names_of(cycles), *unused;
    const char *name;
    json_object_foreach(names, name, unused) {
        struct pair values = members(cycles, name);
        double difference = json_number_value(values.after) - json_number_value(values.before);
        if (difference != 0)
            rank(&ranking, fabs(difference), row_of(name, values));
    }
    json_decref(names);
    json_decref(cycles.before);
    json_decref(cycles.after);
    return heaviest_first(&ranking);
}

/* The two results, with what is worked out from them once. */
struct sides {
    struct pair documents;
    struct warnings obstacles;
    struct mix mix_before, mix_after;
};

/* NaN without timing, and for a mix with no alone runs before. */
static double speedup_of(const struct sides *sides) {
    struct pair stats = members(sides->documents, "stats");
    if (sides->mix_before.count || sides->mix_after.count)
        return mix_speedup(&sides->mix_after, &sides->mix_before);
    return number_in(stats.before, "seconds") / number_in(stats.after, "seconds");
}

/* Each result's own is against its own machine's alone runs, which would hide whatever speeds up a program alone. */
static void rebase_weighted_speedup(const struct sides *sides) {
    if (sides->mix_after.count)
        json_object_set_new(json_object_get(sides->documents.after, "stats"), "weighted_speedup",
                            real_or_null(mix_weighted_speedup(&sides->mix_after, &sides->mix_before)));
}

static bool find_stat(const json_t *stats, const char *path, const char *typed, double *value, struct error *error) {
    struct spelling spelling = {.typed = typed};
    const char *name;
    json_t *stat;
    json_object_foreach((json_t *)stats, name, stat) {
        if (strcasecmp(name, typed) == 0) {
            *value = json_number_value(stat);
            return json_is_number(stat) ||
                   error_set(error, "%s: %s has no value; choose another statistic", path, name);
        }
        spelling_offer(&spelling, name);
    }
    return error_set(error, "%s: --threshold names '%.80s', which is not among its statistics; the nearest is '%s'",
                     path, typed, spelling.nearest);
}

static void add_verdict(json_t *verdicts, const struct threshold *threshold, json_t *name, double change) {
    const double rounding = 1e-12; /* so that a move of exactly the limit holds */
    json_array_append_new(verdicts,
                          json_pack("{so so so so sb}", "name", name, "change", real_or_null(change), "most_rise",
                                    real_or_null(threshold->rise), "most_fall", real_or_null(threshold->fall), "holds",
                                    change <= threshold->rise + rounding && -change <= threshold->fall + rounding));
}

/* A mix's speed-up is a weighted mean of its programs'. With no alone runs to give the weights, each must hold. */
static bool judge_time(const struct threshold *threshold, const struct sides *sides, json_t *verdicts,
                       struct error *error) {
    const struct mix *before = &sides->mix_before, *after = &sides->mix_after;
    double speedup = speedup_of(sides);
    if (isfinite(1 / speedup)) {
        add_verdict(verdicts, threshold, json_string("time"), 1 / speedup - 1);
        return true;
    }
    if (!before->count || before->count != after->count)
        return error_set(
            error, "--threshold: only two timed runs with the same number of inputs have times to compare; name a "
                   "statistic, as in --threshold l1d.misses=+2%%");
    for (size_t i = 0; i < before->count; i++)
        add_verdict(verdicts, threshold, json_sprintf("core.%zu.time", i),
                    change_of(before->programs[i].seconds, after->programs[i].seconds));
    return true;
}

static bool judge(const struct threshold *threshold, const struct compare_request *request, const struct sides *sides,
                  json_t *verdicts, struct error *error) {
    if (!threshold->stat)
        return judge_time(threshold, sides, verdicts, error);
    struct pair stats = members(sides->documents, "stats");
    double before = 0, after = 0;
    if (!find_stat(stats.before, request->paths[0], threshold->stat, &before, error) ||
        !find_stat(stats.after, request->paths[1], threshold->stat, &after, error))
        return false;
    add_verdict(verdicts, threshold, report_json_text(threshold->stat), change_of(before, after));
    return true;
}

static json_t *side_of(const char *path, const json_t *document) {
    static const char *const totals[] = {"instructions", "cycles", "ipc", "seconds", "weighted_speedup"};
    const json_t *stats = json_object_get(document, "stats");
    json_t *side = json_pack("{so sO? sO?}", "file", report_json_text(path), "inputs",
                             json_object_get(document, "inputs"), "endings", json_object_get(document, "endings"));
    for (size_t i = 0; i < COUNT_OF(totals); i++) {
        json_t *total = json_object_get(stats, totals[i]);
        json_object_set(side, totals[i], total ? total : json_null());
    }
    return side;
}

static json_t *cautions(const struct sides *sides) {
    static const char *const things[] = {"mode", "region", "version"};
    json_t *list = json_array();
    for (size_t i = 0; i < COUNT_OF(things); i++) {
        struct pair values = members(sides->documents, things[i]);
        if ((values.before || values.after) && !json_equal(values.before, values.after))
            json_array_append_new(list, json_sprintf("the results differ in their %s, which may be what moved the "
                                                     "statistics",
                                                     things[i]));
    }
    if (sides->mix_before.count && isnan(sides->mix_before.programs->share))
        json_array_append_new(
            list, json_string("a mix's speed-up needs its programs' alone runs; make the first result with --alone"));
    return list;
}

static json_t *compare_sides(const struct compare_request *request, const struct sides *sides, struct error *error) {
    struct pair documents = sides->documents;
    json_t *verdicts = json_array();
    for (size_t i = 0; i < request->threshold_count; i++) {
        if (!judge(&request->thresholds[i], request, sides, verdicts, error)) {
            json_decref(verdicts);
            return NULL;
        }
    }
    json_t *warnings = cautions(sides), *obstacles = json_array();
    for (size_t i = 0; i < sides->obstacles.count; i++)
        json_array_append_new(request->threshold_count && !request->as_is ? obstacles : warnings,
                              report_json_text(sides->obstacles.messages[i]));
    for (size_t i = 0; json_array_size(obstacles) && i < json_array_size(verdicts); i++)
        json_object_set_new(json_array_get(verdicts, i), "holds", json_false());
    struct pair stats = members(documents, "stats");
    return json_pack("{si so so so so so so so so so so}", "comparison", RESULT_SCHEMA, "before",
                     side_of(request->paths[0], documents.before), "after", side_of(request->paths[1], documents.after),
                     "speedup", real_or_null(speedup_of(sides)), "settings", settings_that_differ(documents), "stats",
                     stats_that_moved(stats), "cpi", cpi_stacks(stats), "functions",
                     functions_that_changed(members(documents, "profile")), "thresholds", verdicts, "obstacles",
                     obstacles, "warnings", warnings);
}

/* The documents have been checked, so they can be read. */
static json_t *compare(const struct compare_request *request, struct pair documents, struct error *error) {
    struct sides sides = {.documents = documents};
    struct run_result results[2];
    report_result_from_json(documents.before, &results[0], error);
    report_result_from_json(documents.after, &results[1], error);
    sides.mix_before = mix_of(&results[0]);
    sides.mix_after = mix_of(&results[1]);
    comparable_find_obstacles(results, request->paths, json_equal(documents.before, documents.after), &sides.obstacles);
    run_result_free(&results[0]);
    run_result_free(&results[1]);
    rebase_weighted_speedup(&sides);
    json_t *comparison = compare_sides(request, &sides, error);
    free(sides.mix_before.programs);
    free(sides.mix_after.programs);
    warnings_free(&sides.obstacles);
    return comparison;
}

json_t *report_compare(const struct compare_request *request, struct error *error) {
    struct pair documents = {report_document_read(request->paths[0], error), NULL};
    documents.after = documents.before ? report_document_read(request->paths[1], error) : NULL;
    json_t *comparison = documents.after ? compare(request, documents, error) : NULL;
    json_decref(documents.before);
    json_decref(documents.after);
    return comparison;
}

bool report_comparison_holds(const json_t *comparison, struct error *error) {
    const char *obstacle = json_string_value(json_array_get(json_object_get(comparison, "obstacles"), 0));
    if (obstacle)
        return error_set(error, "%s; --as-is judges the figures all the same", obstacle);
    size_t i;
    const json_t *verdict;
    json_array_foreach(json_object_get(comparison, "thresholds"), i, verdict) {
        if (json_is_true(json_object_get(verdict, "holds")))
            continue;
        const char *name = json_string_value(json_object_get(verdict, "name"));
        double change = number_in(verdict, "change");
        if (isnan(change))
            return error_set(error, "%s moved from 0, which is past any threshold", name);
        return error_set(error, "%s %s by %.4g%%, and the threshold is %g%%", name, change > 0 ? "rose" : "fell",
                         100 * fabs(change), 100 * number_in(verdict, change > 0 ? "most_rise" : "most_fall"));
    }
    return true;
}
