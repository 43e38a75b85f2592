#include "config/variants.h"

#include "config/champsim/modules.h"

#include <assert.h>
#include <string.h>

const char *variant_policy_name(const struct machine_plan *plan, const struct policy_key *key, const char *name) {
    const struct champsim_module *module = plan->machine.policy_variants ? champsim_module_find(key->kind, name) : NULL;
    return module ? module->policy : name;
}

/* A plugin has none, whatever it calls itself. */
static const struct module_setting *settings_of(const struct policy_key *key, const struct strata_policy *policy) {
    static const struct module_setting none = {0};
    for (const struct strata_policy *const *built_in = key->registry; *built_in; built_in++) {
        const struct champsim_module *module =
            *built_in == policy ? champsim_module_find(key->kind, policy->name) : NULL;
        if (module)
            return module->settings;
    }
    return &none;
}

static const char *value_under(const struct module_setting *settings, const struct param *param) {
    while (settings->key && strcmp(settings->key, param->name) != 0)
        settings++;
    return settings->key ? settings->value : param->initial;
}

static void set(const struct param *param, void *values, const char *text) {
    bool valid = param && param_set(param, values, param->name, text, &(struct error){0});
    assert(valid && "a module's settings must exist and be in range");
    (void)valid;
}

void variant_apply(const struct machine_plan *plan, const struct section *section, const struct policy_key *key,
                   const struct strata_policy *before) {
    if (!plan->machine.policy_variants)
        return;
    struct policy_choice *choice = section_choice(section, key);
    const struct module_setting *old = settings_of(key, before), *new = settings_of(key, choice->policy);
    for (const struct param *param = section->params; param->name; param++) {
        const char *was = value_under(old, param), *becomes = value_under(new, param);
        if (was != becomes && strcmp(param_format(param, section->values).text, was) == 0)
            set(param, section->values, becomes);
    }
    struct policy_params own;
    const struct param *rows = policy_params(&own, choice->policy);
    for (const struct module_setting *setting = new; setting->key; setting++)
        if (strchr(setting->key, '.'))
            set(param_find(rows, strchr(setting->key, '.') + 1), choice, setting->value);
}
