#include "report/json.h"
#include "report/profile.h"
#include "report/source.h"

#include <inttypes.h>

static json_t *costs_json(const struct profile *profile, const struct costs *costs, json_t *object) {
    for (unsigned cost = 0; cost < COST_COUNT; cost++)
        if (profile->cost_names[cost] && (costs->of[cost] || cost == COST_CYCLES))
            json_object_set_new(object, profile->cost_names[cost], report_json_count(costs->of[cost]));
    if (costs->of[COST_LOADS])
        json_object_set_new(object, "load_latency",
                            json_real((double)costs->of[COST_LOAD_CYCLES] / (double)costs->of[COST_LOADS]));
    return object;
}

static json_t *rows_json(const struct profile *profile, const struct profile_rows *rows) {
    json_t *array = json_array();
    for (size_t i = 0; i < rows->count; i++) {
        const struct location *at = &rows->items[i].at;
        json_t *row = json_pack("{so so so si so si}", "name", report_json_text(at->name), "module",
                                report_json_text(at->module), "file", report_json_text(at->file), "line", (int)at->line,
                                "address", json_sprintf("0x%" PRIx64, at->pc), "input", (int)at->input);
        json_array_append_new(array, costs_json(profile, rows->items[i].costs, row));
    }
    return array;
}

void report_json_add_profile(json_t *document, const struct profile *profile, const char *folder) {
    json_object_set_new(
        document, "profile",
        json_pack("{so so so so so}", "total", costs_json(profile, &profile->total, json_object()), "functions",
                  rows_json(profile, &profile->functions), "lines", rows_json(profile, &profile->lines), "instructions",
                  rows_json(profile, &profile->instructions), "data", rows_json(profile, &profile->data)));
    json_object_set_new(json_object_get(document, "host"), "source", report_source_excerpts(profile, SIZE_MAX, folder));
}
