#include "branch/bench.h"

#include <criterion/criterion.h>

struct branch_config bench_config(const char *predictor, const char *settings) {
    struct branch_config config = {0};
    struct policy_params own;
    struct error error;
    param_set_defaults(branch_params, &config);
    settings_apply(branch_params, &config, "", settings);
    cr_assert(policy_choose(&config.direction, branch_predictors, STRATA_PREDICTOR, predictor, &error));
    settings_apply(policy_params(&own, config.direction.policy), &config.direction, ".", settings);
    return config;
}

struct bench bench_create(const char *predictor, const char *settings) {
    struct branch_config config = bench_config(predictor, settings);
    struct error error;
    cr_assert(branch_config_check(&config, "branch", &error), "%s", error.message);
    struct simulation *simulation = mock_simulation();
    struct component *core = &mock_requester(simulation)->component;
    return (struct bench){simulation, branch_unit_create(core, &config, &(struct trace_info){.isa = ISA_UNKNOWN})};
}

void bench_destroy(struct bench *bench) {
    if (!bench->unit)
        return;
    simulation_destroy(bench->simulation);
    branch_unit_destroy(bench->unit);
}

enum prediction bench_branch(struct bench *bench, enum branch_kind kind, uint64_t pc, uint64_t target) {
    return branch_unit_predict(bench->unit, pc, 4, kind, target, target);
}

bool bench_misses(struct bench *bench, uint64_t pc, bool taken) {
    return bench_branch(bench, BRANCH_CONDITIONAL, pc, taken ? pc + 64 : 0) == PREDICTION_WRONG;
}
