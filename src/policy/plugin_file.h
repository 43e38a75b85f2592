/* Loads a policy from a shared object and checks all that it declares. A loaded file stays until the process
 * ends. It only describes the policy: runs use copies of it (plugin_copy.h). */
#pragma once

#include "base/error.h"

#include <strata/plugin.h>

const struct strata_policy *plugin_file_load(const char *path, enum strata_policy_kind kind, struct error *error);

union any_policy {
    struct strata_policy policy;
    struct strata_replacement replacement;
    struct strata_prefetcher prefetcher;
    struct strata_predictor predictor;
    struct strata_btb btb;
    struct strata_tlb_prefetcher tlb_prefetcher;
    struct strata_dram_picker picker;
    struct strata_dram_watcher watcher;
};

/* Copies a loaded library's policy, with NULL for the hooks that came after it was built. It fails if the library has
 * one that came after this strata. */
bool plugin_read_hooks(union any_policy *hooks, void *library, struct error *error);

struct strata_lifecycle plugin_lifecycle(const union any_policy *hooks);

/* Whether a policy's declaration is whole and of this version and kind. */
bool plugin_check(const struct strata_policy *policy, enum strata_policy_kind kind, struct error *error);

/* Its parts, which custom components need too. */
bool plugin_check_version(uint32_t version, struct error *error);
bool plugin_check_name(const char *what, const char *name, struct error *error);
bool plugin_check_counters(const struct strata_counter *counters, struct error *error);

/* Such as "replacement policy". */
const char *policy_kind_name(uint32_t kind);
