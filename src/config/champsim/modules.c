#include "config/champsim/modules.h"

#include "base/util.h"

#include <strings.h>

static const struct champsim_module modules[] = {
    {STRATA_PREDICTOR,
     "hashed_perceptron",
     "hashed-perceptron",
     {{"predictor.pc_shift", "0"}, {"predictor.all_branches", "1"}}},
    {STRATA_PREDICTOR,
     "bimodal",
     "bimodal",
     {{"predictor.entries", "16381"}, {"predictor.pc_shift", "0"}, {"predictor.all_branches", "1"}}},
    {STRATA_PREDICTOR,
     "gshare",
     "gshare",
     {{"predictor.pc_shift", "0"},
      {"predictor.all_branches", "1"},
      {"predictor.pc_slices", "3"},
      {"predictor.threshold", "1"}}},
    {STRATA_REPLACEMENT, "lru", "lru", {{"replacement.write_hits", "off"}}},
    {STRATA_REPLACEMENT, "random", "random", {{0}}},
    {STRATA_REPLACEMENT, "srrip", "srrip", {{"replacement.writeback_hits", "on"}}},
    {STRATA_REPLACEMENT, "drrip", "drrip", {{0}}},
    {STRATA_REPLACEMENT, "ship", "ship", {{0}}},
    {STRATA_PREFETCHER, "no", "none", {{0}}},
    {STRATA_PREFETCHER, "next_line", "next_line", {{"prefetcher.cross_pages", "on"}, {"prefetch_across_pages", "on"}}},
    {STRATA_PREFETCHER,
     "ip_stride",
     "ip_stride",
     {{"prefetcher.pc_shift", "2"},
      {"prefetcher.repeat_resets", "on"},
      {"prefetcher.stores", "off"},
      {"prefetch_mshr_share", "50"},
      {"prefetch_throttle", "below"}}},
    {STRATA_PREFETCHER, "spp_dev", "spp", {{0}}},
    {STRATA_BTB, "basic_btb", "tables", {{0}}},
};

const struct champsim_module *champsim_module_find(enum strata_policy_kind kind, const char *name) {
    /* Until 2024 an instruction cache had modules of its own. */
    name = strcasecmp(name, "no_instr") == 0 ? "no" : strcasecmp(name, "next_line_instr") == 0 ? "next_line" : name;
    for (const struct champsim_module *module = modules; module < modules + COUNT_OF(modules); module++)
        if (module->kind == kind && (strcasecmp(module->name, name) == 0 || strcasecmp(module->policy, name) == 0))
            return module;
    return NULL;
}

bool champsim_module_is_none(enum strata_policy_kind kind, const char *name) {
    const struct champsim_module *module = champsim_module_find(kind, name);
    return module && strcasecmp(module->policy, "none") == 0;
}
