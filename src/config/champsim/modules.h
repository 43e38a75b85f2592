/* ChampSim's modules, each with the policy that stands for it and the settings that make that policy behave like it. */
#pragma once

#include <strata/plugin.h>

struct champsim_module {
    enum strata_policy_kind kind;
    const char *name, *policy;
    /* Keys of the owner's section and their values; it ends with a null key. */
    struct module_setting {
        const char *key, *value;
    } settings[7];
};

/* By the module's name or the policy's, in any letter case; NULL if ChampSim has no such module. */
const struct champsim_module *champsim_module_find(enum strata_policy_kind kind, const char *name);
/* Whether it is the module that stands for no prefetcher, which need not be built. */
bool champsim_module_is_none(enum strata_policy_kind kind, const char *name);
