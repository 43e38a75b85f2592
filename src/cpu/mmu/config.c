#include "cpu/mmu/config.h"

#include "base/sets.h"

#include <inttypes.h>

const struct param mmu_params[] = {
#define PARAM(...) PARAM_ROW(struct mmu_config, __VA_ARGS__)
#include "cpu/mmu/params.def"
#undef PARAM
    {0},
};

#define PARAM(...) PARAM_ROW(struct tlb_config, __VA_ARGS__)
const struct param itlb_params[] = {
#include "cpu/mmu/tlb_params.def"
    {0},
};

const struct param dtlb_params[] = {
#include "cpu/mmu/dtlb_params.def"
    {0},
};
#undef PARAM

const struct param stlb_params[] = {
#define PARAM(...) PARAM_ROW(struct stlb_config, __VA_ARGS__)
#include "cpu/mmu/stlb_params.def"
#undef PARAM
    {0},
};

const struct param walker_params[] = {
#define PARAM(...) PARAM_ROW(struct walker_config, __VA_ARGS__)
#include "cpu/mmu/walker_params.def"
#undef PARAM
    {0},
};

bool mmu_config_check(const struct mmu_config *config, struct error *error) {
    const struct walker_config *walker = &config->walker;
    if (!is_power_of_two(config->page_size))
        return error_set(error, "mmu.page_size is %" PRIu64 ", which is not a power of two; try 4KiB or 2MiB",
                         config->page_size);
    return sets_check(config->itlb.entries, config->itlb.ways, "itlb", "", error) &&
           sets_check(config->dtlb.entries, config->dtlb.ways, "dtlb", "", error) &&
           sets_check(config->stlb.entries, config->stlb.ways, "stlb", "", error) &&
           sets_check(walker->cache2_entries, walker->cache2_ways, "walker", "cache2_", error) &&
           sets_check(walker->cache3_entries, walker->cache3_ways, "walker", "cache3_", error) &&
           sets_check(walker->cache4_entries, walker->cache4_ways, "walker", "cache4_", error) &&
           sets_check(walker->cache5_entries, walker->cache5_ways, "walker", "cache5_", error);
}
