#include "calibrate/draft.h"

#include "base/memory.h"
#include "base/units.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct draft draft_of(struct machine_config *config) {
    return (struct draft){config, machine_config_settings(config)};
}

struct draft draft_copy(const struct draft *draft) {
    struct error error;
    struct machine_config *config = machine_config_copy(draft->config);
    machine_config_check(config, &error); /* it passed before */
    return draft_of(config);
}

void draft_free(struct draft *draft) {
    machine_config_free(draft->config);
    settings_free(&draft->settings);
}

uint64_t draft_number(const struct draft *draft, const char *key) {
    const struct setting *setting = settings_find(&draft->settings, key);
    return setting ? setting->number : 0;
}

static bool set_all(struct draft *draft, const char *const *keys, const uint64_t *numbers, size_t count) {
    struct machine_config *config = machine_config_copy(draft->config);
    for (size_t i = 0; i < count; i++) {
        const struct setting *setting = settings_find(&draft->settings, keys[i]);
        enum unit_kind unit = !setting                           ? UNIT_COUNT
                              : setting->kind == PARAM_TIME      ? UNIT_TIME
                              : setting->kind == PARAM_FREQUENCY ? UNIT_FREQUENCY
                                                                 : UNIT_COUNT;
        machine_config_set(config, keys[i], units_format(unit, numbers[i]).text);
    }
    struct error error;
    if (!machine_config_check(config, &error)) {
        machine_config_free(config);
        return false;
    }
    draft_free(draft);
    *draft = draft_of(config);
    return true;
}

bool draft_set(struct draft *draft, const char *key, uint64_t number) {
    return set_all(draft, &key, &number, 1);
}

bool draft_set_capacity(struct draft *draft, const char *key, double capacity, uint64_t ways) {
    int section = (int)strcspn(key, ".");
    char *ways_key = text_format("%.*s.ways", section, key), *line_key = text_format("%.*s.line", section, key);
    uint64_t line = max_u64(draft_number(draft, line_key), 1), old_ways = draft_number(draft, ways_key);
    double places = capacity / (double)line;
    bool has_one_set = !ways && draft_number(draft, key) == old_ways * line;
    double sets = has_one_set ? 1 : fmax(exp2(round(log2(places / (double)(ways ? ways : old_ways)))), 1);
    ways = (uint64_t)round(places / sets);
    bool done = old_ways &&
                set_all(draft, (const char *[]){key, ways_key}, (uint64_t[]){ways * (uint64_t)sets * line, ways}, 2);
    free(ways_key);
    free(line_key);
    return done;
}
