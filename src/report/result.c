#include "report/result.h"

#include "base/memory.h"
#include "report/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static json_t *setting_json(const struct setting *setting) {
    switch (setting->kind) {
    case PARAM_SWITCH: return json_boolean(setting->number);
    case PARAM_CHOICE:
    case PARAM_TEXT: return report_json_text(setting->text);
    default:
        return setting->number <= INT64_MAX ? json_integer((json_int_t)setting->number) : json_string(setting->text);
    }
}

/* A plugin chooses the names of its settings and counters, so they too may be any bytes. */
static void set_member(json_t *object, const char *name, json_t *value) {
    json_t *key = report_json_text(name);
    json_object_set_new(object, json_string_value(key), value);
    json_decref(key);
}

json_t *report_json_settings(const struct settings *settings) {
    json_t *object = json_object();
    for (size_t i = 0; i < settings->count; i++)
        set_member(object, settings->items[i].key, setting_json(&settings->items[i]));
    return object;
}

static json_t *histograms_json(const struct run_result *result) {
    json_t *object = json_object();
    for (size_t i = 0; i < result->histogram_count; i++) {
        const struct histogram *histogram = &result->histograms[i];
        json_t *starts = json_array(), *counts = json_array();
        for (const struct bucket *bucket = histogram->buckets; bucket < histogram->buckets + histogram->length;
             bucket++) {
            json_array_append_new(starts, report_json_count(bucket->from));
            json_array_append_new(counts, report_json_count(bucket->count));
        }
        set_member(object, histogram->name,
                   json_pack("{ss so so}", "unit", histogram->unit, "from", starts, "counts", counts));
    }
    return object;
}

static json_t *series_json(const struct series *series) {
    json_t *columns = json_object();
    for (size_t column = 0; column < series->names.count; column++) {
        const struct stat_value *stat = &series->names.values[column];
        json_t *values = json_array();
        for (size_t row = 0; row < series->count; row++) {
            double value = series->values[row * series->names.count + column];
            json_array_append_new(values, stat->whole       ? report_json_count((uint64_t)value)
                                          : isfinite(value) ? json_real(value)
                                                            : json_null());
        }
        set_member(columns, stat->name, values);
    }
    return json_pack("{so so}", "interval", report_json_count(series->interval), "stats", columns);
}

static json_t *what_ifs_json(const struct run_result *result) {
    json_t *list = json_array();
    for (const struct what_if *row = result->what_ifs; row < result->what_ifs + result->what_if_count; row++)
        json_array_append_new(list, json_pack("{ss ss sf sf sb}", "name", row->name, "overrides", row->overrides, "ipc",
                                              row->ipc, "speedup", row->speedup, "bound", row->bound));
    return list;
}

static json_t *endings_json(const struct run_result *result) {
    json_t *list = json_array();
    for (const struct input_ending *input = result->endings; input < result->endings + result->input_count; input++) {
        char *note = report_ending_note(&input->ending);
        json_t *object = report_json_ending(input->ending);
        json_object_set_new(object, "content", *input->content.text ? json_string(input->content.text) : json_null());
        json_object_set_new(object, "note", note ? report_json_text(note) : json_null());
        json_array_append_new(list, object);
        free(note);
    }
    return list;
}

static json_t *sample_json(const struct sample_summary *sample) {
    json_t *contrasts = json_array();
    for (size_t i = 0; i < SAMPLE_CONTRASTS; i++)
        json_array_append_new(contrasts, json_real(sample->contrasts[i]));
    return json_pack("{so so so}", "windows", report_json_count(sample->windows), "measured_instructions",
                     report_json_count(sample->measured), "contrasts", contrasts);
}

json_t *report_json_run(const struct run_result *result) {
    json_t *document = report_json_result(&(struct result_parts){.inputs = (const char *const *)result->inputs,
                                                                 .input_count = result->input_count,
                                                                 .config = report_json_settings(&result->settings),
                                                                 .stats = &result->stats,
                                                                 .warnings = &result->warnings,
                                                                 .host_seconds = result->host_seconds});
    const struct region *region = &result->region;
    json_object_set_new(document, "mode", json_string(result->mode == RUN_CACHE_ONLY ? "cache" : "timing"));
    json_object_set_new(document, "region",
                        json_pack("{so so so}", "skip", report_json_count(region->skip), "warmup",
                                  report_json_count(region->warmup), "limit",
                                  region->limit ? report_json_count(region->limit) : json_null()));
    if (result->endings)
        json_object_set_new(document, "endings", endings_json(result));
    if (result->weighted_regions)
        json_object_set_new(document, "weighted_regions", report_json_count(result->weighted_regions));
    if (result->sample.windows)
        json_object_set_new(document, "sample", sample_json(&result->sample));
    if (result->histogram_count)
        json_object_set_new(document, "histograms", histograms_json(result));
    if (result->series.count)
        json_object_set_new(document, "series", series_json(&result->series));
    if (result->what_if_count)
        json_object_set_new(document, "what_if", what_ifs_json(result));
    json_t *host = json_object_get(document, "host");
    json_object_set_new(host, "simulated_instructions", report_json_count(result->simulated));
    if (result->host.count)
        json_object_set_new(host, "kernel", report_json_stats(&result->host));
    return document;
}

static uint64_t count_of(const json_t *value) {
    return json_integer_value(value) > 0 ? (uint64_t)json_integer_value(value) : 0;
}

static void read_sample(struct sample_summary *sample, const json_t *object) {
    sample->windows = count_of(json_object_get(object, "windows"));
    sample->measured = count_of(json_object_get(object, "measured_instructions"));
    for (size_t i = 0; i < SAMPLE_CONTRASTS; i++)
        sample->contrasts[i] = json_number_value(json_array_get(json_object_get(object, "contrasts"), i));
}

static void read_setting(struct settings *settings, const char *key, const json_t *value) {
    struct setting setting = {.key = text_copy(key), .kind = PARAM_TEXT};
    if (json_is_boolean(value)) {
        setting.kind = PARAM_SWITCH;
        setting.number = json_is_true(value);
        setting.text = text_copy(setting.number ? "on" : "off");
    } else if (json_is_integer(value)) {
        setting.kind = PARAM_COUNT;
        setting.number = count_of(value);
        setting.text = text_format("%" JSON_INTEGER_FORMAT, json_integer_value(value));
    } else {
        setting.text =
            json_is_string(value) ? text_copy(json_string_value(value)) : text_format("%g", json_number_value(value));
    }
    APPEND(settings->items, settings->count, settings->capacity) = setting;
}

static bool read_stat(struct stat_list *stats, const char *name, const json_t *value, struct error *error) {
    if (json_is_integer(value) && json_integer_value(value) >= 0)
        stat_list_add_count(stats, name, count_of(value));
    else if (json_is_number(value) || json_is_null(value))
        stat_list_add_real(stats, name, json_is_null(value) ? NAN : json_number_value(value));
    else
        return error_set(error, "the statistic '%.80s' is not a number; write the result again with --json", name);
    return true;
}

static const char *text_of(const json_t *value) {
    return json_is_string(value) ? json_string_value(value) : "";
}

static struct input_ending read_ending(const json_t *object) {
    struct input_ending input = {
        .ending = {.code = (uint32_t)count_of(json_object_get(object, "code")),
                   .skipped = count_of(json_object_get(object, "skipped")),
                   .beyond = count_of(json_object_get(object, "beyond")),
                   .cut = json_is_true(json_object_get(object, "cut")),
                   .only_regions = json_is_true(json_object_get(object, "only_regions")),
                   .other_processes = json_is_true(json_object_get(object, "other_processes"))}};
    for (enum program_end how = 0; how < PROGRAM_END_COUNT; how++)
        if (strcmp(text_of(json_object_get(object, "how")), program_end_name(how)) == 0)
            input.ending.how = how;
    snprintf(input.content.text, sizeof input.content.text, "%s", text_of(json_object_get(object, "content")));
    return input;
}

bool report_result_from_json(const json_t *document, struct run_result *result, struct error *error) {
    *result = (struct run_result){0};
    json_t *schema = json_object_get(document, "schema"), *stats = json_object_get(document, "stats");
    if (!json_is_integer(schema) || !json_is_object(stats))
        return error_set(error, "this is not a result: it lacks \"schema\" or \"stats\"; write one with --json");
    if (json_integer_value(schema) != RESULT_SCHEMA)
        return error_set(error,
                         "the result has schema %" JSON_INTEGER_FORMAT " and this strata reads %d; upgrade strata",
                         json_integer_value(schema), RESULT_SCHEMA);
    const char *name;
    json_t *value, *inputs = json_object_get(document, "inputs");
    json_object_foreach(stats, name, value) {
        if (!read_stat(&result->stats, name, value, error))
            return false;
    }
    json_object_foreach(json_object_get(document, "config"), name, value) {
        read_setting(&result->settings, name, value);
    }
    result->inputs = allocate(json_array_size(inputs), sizeof(char *));
    for (; result->input_count < json_array_size(inputs); result->input_count++)
        result->inputs[result->input_count] = text_copy(text_of(json_array_get(inputs, result->input_count)));
    const json_t *endings = json_object_get(document, "endings");
    result->endings = endings ? allocate(result->input_count, sizeof *result->endings) : NULL;
    for (size_t i = 0; endings && i < result->input_count; i++)
        result->endings[i] = read_ending(json_array_get(endings, i));
    const json_t *warnings = json_object_get(document, "warnings"), *region = json_object_get(document, "region");
    for (size_t i = 0; i < json_array_size(warnings); i++)
        warnings_add(&result->warnings, "%s", text_of(json_array_get(warnings, i)));
    result->mode = strcmp(text_of(json_object_get(document, "mode")), "cache") == 0 ? RUN_CACHE_ONLY : RUN_TIMING;
    result->region =
        (struct region){count_of(json_object_get(region, "skip")), count_of(json_object_get(region, "warmup")),
                        count_of(json_object_get(region, "limit"))};
    read_sample(&result->sample, json_object_get(document, "sample"));
    const json_t *host = json_object_get(document, "host");
    result->host_seconds = json_number_value(json_object_get(host, "seconds"));
    result->simulated = count_of(json_object_get(host, "simulated_instructions"));
    return true;
}

bool report_result_read(const char *path, struct run_result *result, struct error *error) {
    *result = (struct run_result){0};
    json_t *document = report_json_read(path, error);
    bool done = document && (report_result_from_json(document, result, error) || error_prefix(error, "%s", path));
    json_decref(document);
    return done;
}
