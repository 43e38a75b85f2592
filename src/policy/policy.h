/* What owners of a replacement policy, a prefetcher or a branch predictor share. */
#pragma once

#include "base/param.h"
#include "kernel/component.h"

#include <strata/plugin.h>

/* A policy with values for its settings: the part of a configuration that a key like l2.replacement stands for. */
struct policy_choice {
    const struct strata_policy *policy; /* NULL for none */
    uint64_t settings[STRATA_MAX_SETTINGS];
    bool is_plugin;
};

/* Whether the text names a plugin's file: it holds a slash or ends with ".so". */
bool policy_is_path(const char *name_or_path);

bool policy_may_be_none(enum strata_policy_kind kind);

/* Chooses by name from a registry that ends with NULL, or loads a plugin if the text is a path. "none" chooses no
 * policy, for a kind that may be none. The settings get their defaults. The caller adds the key and position to an
 * error. */
bool policy_choose(struct policy_choice *choice, const struct strata_policy *const *registry,
                   enum strata_policy_kind kind, const char *name_or_path, struct error *error);

/* A policy's own settings as an ordinary table, whose configuration is a `struct policy_choice`: param_find, param_set
 * and param_format then serve keys like l2.replacement.bits. The rows point into the struct, so do not copy it. */
struct policy_params {
    struct param rows[STRATA_MAX_SETTINGS + 1];
    char defaults[STRATA_MAX_SETTINGS][24];
};

/* Returns the rows; there are none for a null policy. */
const struct param *policy_params(struct policy_params *params, const struct strata_policy *policy);

/* Whether the settings suit the geometry (sets, ways, line_bytes, page_bytes) that is set in `geometry`. The caller
 * adds the key to an error. */
bool policy_check(const struct policy_choice *choice, const struct strata_context *geometry, struct error *error);

/* Fills in the rest of a context whose geometry is set and checked: state and counters that belong to `owner`, the
 * counters reported under "GROUP.". Then lets the policy initialise itself. Returns the policy whose hooks the owner
 * must call, which for a plugin is a copy with its own globals. Does nothing for no policy. */
const struct strata_policy *policy_start(struct strata_context *context, const struct policy_choice *choice,
                                         struct component *owner, const char *group);

/* Whether a policy, which may be NULL, has any of the hooks that take a `struct strata_request`. */
bool policy_is_detailed(const struct strata_policy *policy);

/* The counters of a checked table, reported under "GROUP."; NULL if there are none. */
uint64_t *policy_add_counters(const struct strata_counter *counters, struct component *owner, const char *group);
