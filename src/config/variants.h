/* With machine.policy_variants = champsim, a built-in policy starts from the settings that make it behave like
 * ChampSim's module, however it is chosen. Some of those settings are its cache's. */
#pragma once

#include "config/sections.h"

/* The built-in policy that `name` means: under that variant, a module's name does too. */
const char *variant_policy_name(const struct machine_plan *plan, const struct policy_key *key, const char *name);
/* Call it just after a policy is chosen. Its owner's settings change only where they are still as the policy `before`
 * left them, so a value that the user gave stays. */
void variant_apply(const struct machine_plan *plan, const struct section *section, const struct policy_key *key,
                   const struct strata_policy *before);
