#include "config/config.h"

#include "base/memory.h"
#include "config/assignments.h"
#include "config/plan.h"

#include <assert.h>
#include <stdlib.h>

struct machine_config {
    struct assignments assignments;
    struct machine_plan *plan; /* NULL until it is checked */
};

static struct machine_config *keep_if(bool loaded, struct machine_config *config) {
    if (loaded)
        return config;
    machine_config_free(config);
    return NULL;
}

struct machine_config *machine_config_load(const char *name, struct error *error) {
    struct machine_config *config = allocate(1, sizeof *config);
    return keep_if(assignments_load(&config->assignments, name ? name : "default", NULL, error), config);
}

struct machine_config *machine_config_parse(const char *name, const char *text, size_t size, struct error *error) {
    struct machine_config *config = allocate(1, sizeof *config);
    return keep_if(assignments_parse(&config->assignments, name, text, size, error), config);
}

struct machine_config *machine_config_copy(const struct machine_config *config) {
    struct machine_config *copy = allocate(1, sizeof *copy);
    assignments_copy(&copy->assignments, &config->assignments);
    return copy;
}

static void forget_plan(struct machine_config *config) {
    plan_free(config->plan);
    config->plan = NULL;
}

void machine_config_free(struct machine_config *config) {
    if (!config)
        return;
    forget_plan(config);
    assignments_free(&config->assignments);
    free(config);
}

void machine_config_set(struct machine_config *config, const char *key, const char *value) {
    char *origin = text_format("%.100s=%.100s", key, value);
    assignments_add(&config->assignments, key, value, origin, NULL);
    free(origin);
    forget_plan(config);
}

bool machine_config_check(struct machine_config *config, struct error *error) {
    if (!config->plan)
        config->plan = plan_create(&config->assignments, error);
    return config->plan;
}

const struct machine_plan *machine_config_plan(const struct machine_config *config) {
    assert(config->plan && "the configuration must be checked first");
    return config->plan;
}

const char *machine_config_file(const struct machine_config *config, size_t index) {
    const struct machine_plan *plan = machine_config_plan(config);
    if (index < config->assignments.file_count)
        return config->assignments.files[index];
    index -= config->assignments.file_count;
    return index < plan->plugin_count ? plan->plugins[index].path : NULL;
}

const struct warnings *machine_config_warnings(const struct machine_config *config) {
    return &config->assignments.warnings;
}

void machine_config_warn(struct machine_config *config, const char *message) {
    warnings_add(&config->assignments.warnings, "%s", message);
}

struct settings machine_config_settings(const struct machine_config *config) {
    return plan_settings(machine_config_plan(config), 0);
}
