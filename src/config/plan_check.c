/* The checks that span sections, and the geometry that they share with the wiring. */
#include "config/plan.h"
#include "dram/dram.h"

enum { MAX_LINES = 1 << 27 };

unsigned plan_slices(const struct machine_plan *plan, unsigned cores) {
    if (plan->hierarchy.private_count == plan->hierarchy.count)
        return 0;
    return plan->machine.slices ? plan->machine.slices : plan->machine.network ? cores : 1;
}

uint32_t plan_memory_line(const struct machine_plan *plan) {
    return plan->hierarchy.count ? plan->common.caches[plan->hierarchy.count - 1].line : LINE_WITHOUT_CACHE;
}

bool plan_network(const struct machine_plan *plan, unsigned cores, struct noc_config *noc, struct error *error) {
    *noc = plan->noc;
    noc_config_fit(noc, max_u64(cores, plan_slices(plan, cores)));
    return noc_config_check(noc, "noc", error) &&
           (noc_node_count(noc) >= cores ||
            error_set(error, "noc.width by noc.height is %u nodes, too few for %u cores; raise them, or set them to 0",
                      noc_node_count(noc), cores));
}

bool plan_check_size(const struct machine_plan *plan, unsigned cores, struct error *error) {
    uint64_t lines = 0;
    for (unsigned cache = 0; cache < plan->hierarchy.count; cache++) {
        bool is_private = cache < plan->hierarchy.private_count;
        for (unsigned copy = 0; copy < (is_private ? cores : plan_slices(plan, cores)); copy++) {
            const struct cache_config *config = &(is_private ? plan_tile(plan, copy) : &plan->common)->caches[cache];
            lines += config->size / config->line;
        }
    }
    return lines <= MAX_LINES ||
           error_set(error,
                     "with %u cores the caches would have %ju lines in all, and the limit is %d; lower a cache's size, "
                     "which is that of one copy or slice",
                     cores, (uintmax_t)lines, MAX_LINES);
}

static enum cache_place place_of(const struct hierarchy *hierarchy, unsigned cache) {
    if (cache >= hierarchy->private_count)
        return cache == hierarchy->private_count ? CACHE_FIRST_SHARED : CACHE_LATER_SHARED;
    bool last = hierarchy_below(hierarchy, cache) == hierarchy->private_count;
    return last && hierarchy->private_count < hierarchy->count ? CACHE_LAST_PRIVATE : CACHE_PRIVATE;
}

struct cache_setup plan_cache_setup(const struct machine_plan *plan, const struct tile_plan *tile, unsigned cache,
                                    unsigned cores) {
    const struct hierarchy *hierarchy = &plan->hierarchy;
    unsigned below = hierarchy_below(hierarchy, cache);
    return (struct cache_setup){.config = &tile->caches[cache],
                                .below = below < hierarchy->count ? &tile->caches[below] : NULL,
                                .level = hierarchy_level(hierarchy, cache),
                                .upper_ports = 1,
                                .place = place_of(hierarchy, cache),
                                .slices = cache < hierarchy->private_count ? 1 : plan_slices(plan, cores),
                                .page_bytes = tile->mmu.page_size};
}

static bool check_clock(const struct machine_plan *plan, const char *key, uint64_t frequency, struct error *error) {
    return frequency <= plan->machine.tick_frequency ||
           error_set(error, "%s is faster than machine.tick_frequency; raise that", key);
}

static bool check_cache(const struct machine_plan *plan, const struct tile_plan *tile, unsigned cache,
                        struct error *error) {
    const struct hierarchy *hierarchy = &plan->hierarchy;
    struct cache_setup setup = plan_cache_setup(plan, tile, cache, max_u64(plan->machine.cores, 1));
    const char *name = hierarchy->names[cache];
    if (!cache_setup_check(&setup, name, setup.below ? hierarchy->names[hierarchy_below(hierarchy, cache)] : NULL,
                           error))
        return false;
    return setup.below || setup.config->line == plan_memory_line(plan) ||
           error_set(error, "%s.line differs from that of another cache just above memory; make them equal", name);
}

static bool check_tile(const struct machine_plan *plan, const struct tile_plan *tile, struct error *error) {
    bool valid = core_config_check(&tile->core, "core", error) && branch_config_check(&tile->branch, "branch", error) &&
                 mmu_config_check(&tile->mmu, error) &&
                 check_clock(plan, "core.frequency", tile->core.frequency, error);
    for (unsigned cache = 0; valid && cache < plan->hierarchy.count; cache++)
        valid = check_cache(plan, tile, cache, error);
    return valid;
}

static bool check_network(const struct machine_plan *plan, struct error *error) {
    if (!plan->machine.network)
        return plan->machine.slices <= 1 ||
               error_set(error,
                         "machine.slices is %ju, but slices need a network; set it to 1, or machine.network to on",
                         (uintmax_t)plan->machine.slices);
    if (!plan->hierarchy.private_count)
        return error_set(error, "a core reaches the network through a private cache, and there is none; name one in "
                                "machine.private_caches, or set machine.network to off");
    struct noc_config noc;
    return plan_network(plan, max_u64(plan->machine.cores, 1), &noc, error) &&
           check_clock(plan, "noc.frequency", noc.frequency, error);
}

bool plan_check(const struct machine_plan *plan, struct error *error) {
    if (!check_network(plan, error) || !check_tile(plan, &plan->common, error))
        return false;
    for (unsigned core = 0; core < MACHINE_MAX_CORES; core++)
        if (plan->tiles[core] && !check_tile(plan, plan->tiles[core], error))
            return error_prefix(error, "core %u", core);
    return plan_check_size(plan, max_u64(plan->machine.cores, 1), error) &&
           check_clock(plan, "machine.shared_frequency", plan->machine.shared_frequency, error) &&
           dram_check(&plan->dram, plan_memory_line(plan), error);
}
