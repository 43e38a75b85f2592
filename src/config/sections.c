#include "config/sections.h"

#include "cache/prefetch/registry.h"
#include "cache/replace/registry.h"

#include <string.h>

const struct param machine_params[] = {
#define PARAM(...) PARAM_ROW(struct machine_section, __VA_ARGS__)
#include "config/params.def"
#undef PARAM
    {0},
};

static const struct policy_key no_policies[] = {{0}};

static const struct policy_key branch_policies[] = {
    {"predictor", offsetof(struct branch_config, direction), STRATA_PREDICTOR, branch_predictors, "tournament",
     "Predicts the direction of conditional branches"},
    {"btb", offsetof(struct branch_config, targets), STRATA_BTB, branch_btbs, "tables",
     "Predicts the targets of branches"},
    {0},
};

static const struct policy_key cache_policies[] = {
    {"replacement", offsetof(struct cache_config, replacement), STRATA_REPLACEMENT, replacement_policies, "lru",
     "Chooses the line to evict"},
    {"prefetcher", offsetof(struct cache_config, prefetcher), STRATA_PREFETCHER, prefetchers, "none",
     "Fetches lines before they are asked for"},
    {0},
};

/* These kinds have only plugins, which the wiring attaches. Their choices lie after their sections' values. */
static const struct strata_policy *const only_plugins[] = {NULL};
#define DISTANCE(type, from, to) (offsetof(struct type, to) - offsetof(struct type, from))

static const struct policy_key dtlb_policies[] = {
    {"prefetcher", DISTANCE(tile_plan, mmu.dtlb, tlb_prefetcher), STRATA_TLB_PREFETCHER, only_plugins, "none",
     "Translates pages before they are asked for"},
    {0},
};

static const struct policy_key dram_policies[] = {
    {"picker", DISTANCE(machine_plan, dram, dram_picker), STRATA_DRAM_PICKER, only_plugins, "none",
     "Chooses each command, in place of the scheduler"},
    {"watcher", DISTANCE(machine_plan, dram, dram_watcher), STRATA_DRAM_WATCHER, only_plugins, "none",
     "Sees each activate, and can have rows refreshed"},
    {0},
};

static void add(struct sections *sections, const char *name, const struct param *params,
                const struct policy_key *policies, const void *values, bool per_core) {
    sections->items[sections->count++] = (struct section){name, params, policies, (void *)values, per_core};
}

struct sections sections_of(const struct machine_plan *plan, const struct tile_plan *tile) {
    struct sections sections = {0};
    add(&sections, "machine", machine_params, no_policies, &plan->machine, false);
    add(&sections, "core", core_params, no_policies, &tile->core, true);
    add(&sections, "branch", branch_params, branch_policies, &tile->branch, true);
    add(&sections, "mmu", mmu_params, no_policies, &tile->mmu, false);
    add(&sections, "itlb", itlb_params, no_policies, &tile->mmu.itlb, true);
    add(&sections, "dtlb", dtlb_params, dtlb_policies, &tile->mmu.dtlb, true);
    add(&sections, "stlb", stlb_params, no_policies, &tile->mmu.stlb, true);
    add(&sections, "walker", walker_params, no_policies, &tile->mmu.walker, true);
    const struct hierarchy *hierarchy = &plan->hierarchy;
    for (unsigned i = 0; i < hierarchy->count; i++)
        add(&sections, hierarchy->names[i], cache_params, cache_policies, &tile->caches[i],
            i < hierarchy->private_count);
    add(&sections, "noc", noc_params, no_policies, &plan->noc, false);
    add(&sections, "dram", dram_params, dram_policies, &plan->dram, false);
    add(&sections, "counting", counting_params, no_policies, &plan->counting, false);
    return sections;
}

bool section_name_is_taken(const char *name) {
    static const char *const taken[] = {
        "machine",
        "core",
        "branch",
        "mmu",
        "itlb",
        "dtlb",
        "stlb",
        "walker",
        "noc",
        "dram",
        "counting",
        /* Statistics and causes in the CPI stack go by a cache's name too. */
        "cpi",
        "prediction",
        "predictor",
        "btb",
        "remote",
        "forwarding",
        "none",
#define STALL(name, ...) #name,
#include "cpu/stalls.def"
#undef STALL
    };
    for (size_t i = 0; i < COUNT_OF(taken); i++)
        if (strcmp(name, taken[i]) == 0)
            return true;
    return false;
}

const struct policy_key *section_policy_key(const struct section *section, const char *name) {
    size_t length = strcspn(name, ".");
    for (const struct policy_key *key = section->policies; key->name; key++)
        if (strlen(key->name) == length && strncmp(key->name, name, length) == 0)
            return key;
    return NULL;
}
