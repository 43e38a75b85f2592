/* The built-in replacement policies. One with no `victim` hook leaves the choice to the cache, which evicts the
 * line whose fill or last observed hit is the oldest. */
#pragma once

#include <strata/plugin.h>

#define REPLACEMENT(name) extern const struct strata_replacement replacement_##name;
#include "cache/replace/policies.def"
#undef REPLACEMENT

/* Ends with NULL. */
extern const struct strata_policy *const replacement_policies[];

/* The first members of a built-in policy's definition. */
#define REPLACEMENT_NAMED(word) .version = STRATA_PLUGIN_VERSION, .kind = STRATA_REPLACEMENT, .name = word
