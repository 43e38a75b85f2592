#include "cpu/branch/config.h"

#include "base/sets.h"

const struct param branch_params[] = {
#define PARAM(...) PARAM_ROW(struct branch_config, __VA_ARGS__)
#include "cpu/branch/params.def"
#undef PARAM
    {0},
};

#define PREDICTOR(name) extern const struct strata_predictor predictor_##name;
#include "cpu/branch/predictors/predictors.def"
#undef PREDICTOR

const struct strata_policy *const branch_predictors[] = {
#define PREDICTOR(name) &predictor_##name.policy,
#include "cpu/branch/predictors/predictors.def"
#undef PREDICTOR
    NULL,
};

static bool predictor_check(const struct policy_choice *choice, const char *section, struct error *error) {
    if (!choice->policy)
        return error_set(error, "%s.predictor is none, but a core needs one; try %s", section,
                         branch_predictors[0]->name);
    struct strata_sizes sizes = {0};
    const char *fault = choice->policy->plan(&(struct strata_context){.settings = choice->settings}, &sizes);
    return !fault || error_set(error, "%s.predictor is %s: %s", section, choice->policy->name, fault);
}

bool branch_config_check(const struct branch_config *config, const char *section, struct error *error) {
    return sets_check(config->btb_entries, config->btb_ways, section, "btb_", error) &&
           sets_check(config->indirect_entries, config->indirect_ways, section, "indirect_", error) &&
           predictor_check(&config->direction, section, error);
}
