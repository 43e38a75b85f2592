/* The settings of branch prediction: the [branch] section of a machine file. */
#pragma once

#include "policy/policy.h"

enum kind_source { KIND_FROM_BTB, KIND_FROM_PREDECODE };
enum decode_repair { REPAIR_NONE, REPAIR_UNCONDITIONAL, REPAIR_DIRECT };
enum indirect_predictor { INDIRECT_BY_TABLE, INDIRECT_BY_ITTAGE };
enum history_source { HISTORY_OF_CONDITIONAL, HISTORY_OF_ALL };

struct branch_config {
    struct policy_choice direction; /* what `predictor` names */
    struct policy_choice targets;   /* what `btb` names */
#define PARAM PARAM_FIELD
#include "cpu/frontend/branch/params.def"
#undef PARAM
};
extern const struct param branch_params[];

/* Each ends with NULL. */
extern const struct strata_policy *const branch_predictors[], *const branch_btbs[];

/* Checks what the rows' limits cannot. `section` names the keys in the error. */
bool branch_config_check(const struct branch_config *config, const char *section, struct error *error);
