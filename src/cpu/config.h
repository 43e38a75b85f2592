/* A core's settings. */
#pragma once

#include "base/param.h"

enum core_kind { CORE_OUT_OF_ORDER, CORE_IN_ORDER, CORE_BLOCKING, CORE_STAGED };
enum disambiguation { DISAMBIGUATE_ORACLE, DISAMBIGUATE_CONSERVATIVE, DISAMBIGUATE_STORE_SETS };
enum splitting { SPLIT_NONE, SPLIT_FUSED, SPLIT_APART };
enum fusion { FUSE_NONE, FUSE_BRANCHES, FUSE_PAIRS };

struct core_config {
#define PARAM PARAM_FIELD
#include "cpu/params.def"
#undef PARAM
};
extern const struct param core_params[];

/* Checks what the rows' limits cannot. `section` names the keys in the error. */
bool core_config_check(const struct core_config *config, const char *section, struct error *error);
/* The settings that the stages run with. A blocking core is the same engine with every overlap taken out. */
void core_config_apply_kind(struct core_config *config);
