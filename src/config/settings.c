/* A plan as a flat list of keys and values. */
#include "base/memory.h"
#include "config/sections.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static void add_param(struct settings *settings, const char *prefix, const struct param *param, const void *values) {
    struct setting setting = {.key = text_format("%s.%s", prefix, param->name),
                              .text = text_copy(param_format(param, values).text),
                              .kind = param->kind};
    if (param->kind != PARAM_TEXT && param->kind != PARAM_CHOICE)
        memcpy(&setting.number, (const char *)values + param->offset, sizeof setting.number);
    APPEND(settings->items, settings->count, settings->capacity) = setting;
}

static void add_policy(struct settings *settings, const struct machine_plan *plan, const char *prefix,
                       const struct policy_key *key, const struct policy_choice *choice) {
    const char *path = NULL, *name = choice->policy ? choice->policy->name : "none";
    for (size_t i = 0; i < plan->plugin_count; i++)
        path = plan->plugins[i].policy == choice->policy ? plan->plugins[i].path : path;
    char *full_key = text_format("%s.%s", prefix, key->name);
    APPEND(settings->items, settings->count, settings->capacity) =
        (struct setting){.key = full_key, .text = text_copy(path ? path : name), .kind = PARAM_TEXT, .is_file = path};
    struct policy_params own;
    for (const struct param *param = policy_params(&own, choice->policy); param->name; param++)
        add_param(settings, full_key, param, choice);
}

static bool differs(const struct param *param, const void *values, const void *others) {
    return strcmp(param_format(param, values).text, param_format(param, others).text) != 0;
}

/* With a `common` section, only what differs from it. */
static void add_section(struct settings *settings, const struct machine_plan *plan, const char *prefix,
                        const struct section *section, const struct section *common) {
    for (const struct param *param = section->params; param->name; param++)
        if (!section_policy_key(section, param->name) && (!common || differs(param, section->values, common->values)))
            add_param(settings, prefix, param, section->values);
    for (const struct policy_key *key = section->policies; key->name; key++) {
        const struct policy_choice *choice = section_choice(section, key);
        const struct policy_choice *usual = common ? section_choice(common, key) : NULL;
        if (!usual || choice->policy != usual->policy ||
            memcmp(choice->settings, usual->settings, sizeof choice->settings) != 0)
            add_policy(settings, plan, prefix, key, choice);
    }
}

static void add_own_settings(struct settings *settings, const struct machine_plan *plan, unsigned core,
                             const struct sections *common) {
    struct sections own = sections_of(plan, plan->tiles[core]);
    for (size_t i = 0; i < own.count; i++) {
        char prefix[CACHE_NAME_MAX + 16];
        snprintf(prefix, sizeof prefix, "%s.%u", own.items[i].name, core);
        if (own.items[i].per_core)
            add_section(settings, plan, prefix, &own.items[i], &common->items[i]);
    }
}

bool plan_core_differs(const struct machine_plan *plan, unsigned core) {
    if (!plan->tiles[core])
        return false;
    struct settings own = {0};
    struct sections common = sections_of(plan, &plan->common);
    add_own_settings(&own, plan, core, &common);
    bool any = own.count;
    settings_free(&own);
    return any;
}

struct settings plan_settings(const struct machine_plan *plan, unsigned cores) {
    struct settings settings = {0};
    struct sections sections = sections_of(plan, &plan->common);
    struct machine_section fitted = plan->machine;
    fitted.cores = cores ? cores : fitted.cores;
    sections.items[0].values = &fitted;
    for (size_t i = 0; i < sections.count; i++)
        add_section(&settings, plan, sections.items[i].name, &sections.items[i], NULL);
    for (unsigned core = 0; core < (cores ? cores : MACHINE_MAX_CORES); core++)
        if (plan->tiles[core])
            add_own_settings(&settings, plan, core, &sections);
    return settings;
}

const struct setting *settings_find(const struct settings *settings, const char *key) {
    for (size_t i = 0; i < settings->count; i++)
        if (strcasecmp(settings->items[i].key, key) == 0)
            return &settings->items[i];
    return NULL;
}

struct settings settings_copy(const struct settings *settings) {
    struct settings copy = {0};
    for (size_t i = 0; i < settings->count; i++) {
        struct setting setting = settings->items[i];
        setting.key = text_copy(setting.key);
        setting.text = text_copy(setting.text);
        APPEND(copy.items, copy.count, copy.capacity) = setting;
    }
    return copy;
}

void settings_free(struct settings *settings) {
    for (size_t i = 0; i < settings->count; i++) {
        free(settings->items[i].key);
        free(settings->items[i].text);
    }
    free(settings->items);
    *settings = (struct settings){0};
}

/* Of "l2" in "l2.size", and of "core.3" in "core.3.rob". */
static size_t section_length(const char *key) {
    size_t length = strcspn(key, "."), digits = strspn(key + length + 1, "0123456789");
    return digits && key[length + 1 + digits] == '.' ? length + 1 + digits : length;
}

void settings_write(const struct settings *settings, FILE *stream) {
    fputs("extends = none\n", stream);
    const char *previous = "";
    for (size_t i = 0; i < settings->count; i++) {
        const char *key = settings->items[i].key, *text = settings->items[i].text;
        size_t length = section_length(key);
        if (!i || length != section_length(previous) || strncmp(key, previous, length) != 0)
            fprintf(stream, "\n[%.*s]\n", (int)length, key);
        fprintf(stream, "%s =%s%s\n", key + length + 1, *text ? " " : "", text);
        previous = key;
    }
}
