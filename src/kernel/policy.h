/* What owners of a replacement policy, a prefetcher or a branch predictor share. */
#pragma once

#include "base/param.h"
#include "kernel/component.h"

#include <strata/plugin.h>

/* A policy with values for its settings: the part of a configuration that a key like l2.replacement stands for. */
struct policy_choice {
    const struct strata_policy *policy; /* NULL for none */
    uint64_t settings[STRATA_MAX_SETTINGS];
};

/* Chooses by name from a registry that ends with NULL, or loads a plugin if the text is a path. The settings get their
 * defaults. The caller adds the key and position to an error. */
bool policy_choose(struct policy_choice *choice, const struct strata_policy *const *registry,
                   enum strata_policy_kind kind, const char *name_or_path, struct error *error);

/* Fills in the rest of a context whose geometry is set: state and counters that belong to `owner`, the counters
 * reported under "GROUP.". Then lets the policy initialise itself. */
void policy_start(struct strata_context *context, const struct policy_choice *choice, struct component *owner,
                  const char *group);
