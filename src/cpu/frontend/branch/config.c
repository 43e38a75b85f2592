#include "cpu/frontend/branch/config.h"

#include "base/sets.h"

const struct param branch_params[] = {
#define PARAM(...) PARAM_ROW(struct branch_config, __VA_ARGS__)
#include "cpu/frontend/branch/params.def"
#undef PARAM
    {0},
};

#define PREDICTOR(name) extern const struct strata_predictor predictor_##name;
#include "cpu/frontend/branch/predictors/predictors.def"
#undef PREDICTOR

const struct strata_policy *const branch_predictors[] = {
#define PREDICTOR(name) &predictor_##name.policy,
#include "cpu/frontend/branch/predictors/predictors.def"
#undef PREDICTOR
    NULL,
};

/* It needs no hooks, as the branch unit holds these tables itself. */
static const struct strata_btb tables = {
    .policy = {.version = STRATA_PLUGIN_VERSION,
               .kind = STRATA_BTB,
               .name = "tables",
               .summary = "The BTB, return stack and indirect predictor that the settings describe"}};

const struct strata_policy *const branch_btbs[] = {&tables.policy, NULL};

bool branch_config_check(const struct branch_config *config, const char *section, struct error *error) {
    if (config->ittage_min_history > config->ittage_max_history)
        return error_set(error, "%s.ittage_min_history exceeds %s.ittage_max_history; lower it, or raise that", section,
                         section);
    return sets_check(config->btb_entries, config->btb_ways, section, "btb_", error) &&
           sets_check(config->indirect_entries, config->indirect_ways, section, "indirect_", error) &&
           (policy_check(&config->direction, &(struct strata_context){0}, error) ||
            error_prefix(error, "%s.predictor", section)) &&
           (policy_check(&config->targets, &(struct strata_context){0}, error) ||
            error_prefix(error, "%s.btb", section));
}
