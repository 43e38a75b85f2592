#include "study/page.h"

#include "base/output.h"
#include "report/html.h"
#include "study/store.h"

#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>

enum { MOST_POINTS = 100000, MOST_POINTS_WITH_ALL_STATS = 5000 };

static bool matches(const char *pattern, const char *name) {
    return fnmatch(pattern, name, FNM_EXTMATCH) == 0;
}

static bool is_shown(const struct study *study, const char *name) {
    return !matches("*.+([0-9]).*", name) &&
           (study->point_count <= MOST_POINTS_WITH_ALL_STATS ||
            matches("@(instructions|seconds|ipc|throughput|weighted_speedup|*.mpki|*.misses|dram.bandwidth_gbs)",
                    name));
}

static json_t *texts_json(const struct texts *texts) {
    json_t *array = json_array();
    for (size_t i = 0; i < texts->count; i++)
        json_array_append_new(array, report_json_text(texts->items[i]));
    return array;
}

/* What the page needs to add up a configuration's caches, from the first of its points that is done. */
static json_t *cache_settings(const struct study *study, size_t configuration) {
    size_t point = configuration;
    while (point < study->point_count && study_outcome(study, point)->state != POINT_DONE)
        point += study->configuration_count;
    json_t *kept = json_object(), *value;
    if (point >= study->point_count)
        return kept;
    char *path = store_path(study, STORE_POINTS, study->points[point].key.text, "json");
    json_t *document = report_json_read(path, &(struct error){0});
    const char *key;
    json_object_foreach(json_object_get(document, "config"), key, value) {
        if (matches("@(machine.@(cores|slices|network|*_caches)|*.size)", key))
            json_object_set(kept, key, value);
    }
    json_decref(document);
    free(path);
    return kept;
}

static json_t *value_json(const struct study_point *point, size_t place) {
    if (point->shape->values[place].whole)
        return report_json_count(point->values[place].count);
    return isfinite(point->values[place].real) ? json_real(point->values[place].real) : json_null();
}

/* A column has null for each point without that statistic, and ends at the last one with it. */
static void add_values(json_t *columns, const struct study *study, const struct stat_list *shape) {
    for (size_t place = 0; place < shape->count; place++) {
        const char *name = shape->values[place].name;
        if (!is_shown(study, name))
            continue;
        if (!json_object_get(columns, name))
            json_object_set_new(columns, name, json_array());
        json_t *column = json_object_get(columns, name);
        for (size_t point = 0; column && point < study->point_count; point++) {
            if (study_outcome(study, point)->shape != shape)
                continue;
            while (json_array_size(column) <= point)
                json_array_append_new(column, json_null());
            json_array_set_new(column, point, value_json(study_outcome(study, point), place));
        }
    }
}

/* For each point that is a mix, by its number. The page can change the baseline, so it works out speed-ups itself. */
static json_t *mixes_json(const struct study *study) {
    json_t *mixes = json_object();
    for (size_t point = 0; point < study->point_count; point++) {
        const struct mix *mix = &study_outcome(study, point)->mix;
        if (!mix->count)
            continue;
        json_t *programs = json_array();
        for (const struct mix_program *program = mix->programs; program < mix->programs + mix->count; program++)
            json_array_append_new(programs, json_pack("{so? so?}", "seconds", json_real(program->seconds), "share",
                                                      json_real(program->share)));
        char number[24];
        snprintf(number, sizeof number, "%zu", point);
        json_object_set_new(mixes, number, programs);
    }
    return mixes;
}

static json_t *status_json(const struct study_point *point) {
    return point->state == POINT_FAILED ? json_pack("{so}", "failed", report_json_text(point->reason))
                                        : json_string(point->state == POINT_DONE ? "ok" : "missing");
}

bool page_check(const struct study *study, const char *path, struct error *error) {
    static const char *const tables[] = {STORE_MANIFEST, STORE_TABLE};
    if (study->point_count > MOST_POINTS)
        return error_set(error, "%s: a page shows at most %d points, and this study has %zu; plot its " STORE_TABLE,
                         study->folder, MOST_POINTS, study->point_count);
    bool spared = true;
    for (size_t i = 0; spared && i < study->trace_count; i++)
        spared = output_spares_input(path, study->traces[i].path, error);
    for (size_t i = 0; spared && i < COUNT_OF(tables); i++) {
        char *table = store_path(study, tables[i], NULL, NULL);
        spared = output_spares_input(path, table, error);
        free(table);
    }
    return spared;
}

bool page_write(const struct study *study, const char *path, struct error *error) {
    json_t *inputs = json_array(), *configurations = json_array(), *statuses = json_array(), *columns = json_object();
    for (size_t i = 0; i < study->input_count; i++)
        json_array_append_new(inputs, report_json_text(study->inputs[i].name));
    for (size_t i = 0; i < study->configuration_count; i++)
        json_array_append_new(
            configurations, json_pack("{so so so}", "values", texts_json(&study->configurations[i].values), "plain",
                                      texts_json(&study->configurations[i].plain), "config", cache_settings(study, i)));
    for (size_t i = 0; i < study->point_count; i++)
        json_array_append_new(statuses, status_json(study_outcome(study, i)));
    for (size_t i = 0; i < study->shape_count; i++)
        add_values(columns, study, study->shapes[i]);
    return report_html_write(
        json_pack("{s{so so so so so sI so so so so}}", "sweep", "folder", report_json_text(study->folder), "machine",
                  report_json_text(study->machine ? study->machine : "default"), "overrides",
                  texts_json(&study->overrides), "keys", texts_json(&study->keys), "configurations", configurations,
                  "baseline", (json_int_t)study->baseline, "inputs", inputs, "statuses", statuses, "stats", columns,
                  "mixes", mixes_json(study)),
        path, error);
}
