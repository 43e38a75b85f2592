/* ChampSim's TLBs, page walker and virtual memory. */
#include "config/champsim/shape.h"

#include <math.h>

enum { PAGE_BYTES = 4096, WALKS_MAX = 256, TLB_PORTS_MAX = 63 };

static struct shape map_tlb(const struct part *core, const char *name, const char *section, enum role role) {
    struct part tlb = part_of_core(core, name, section);
    struct shape shape = shape_take(&tlb, role, 1, PAGE_BYTES);
    import_count(tlb.target, "entries", shape.sets * shape.ways);
    import_count(tlb.target, "ways", shape.ways);
    if (role == ROLE_STLB)
        import_count(tlb.target, "latency", shape.look_up + 2);
    if (role == ROLE_DTLB)
        import_count(tlb.target, "mshrs", min_u64(shape.mshrs, WALKS_MAX));
    part_require_module(&tlb, "prefetcher", "no");
    part_require_module(&tlb, "replacement", "lru");
    part_close(&tlb);
    return shape;
}

void champsim_map_translation(const struct part *core) {
    static const struct {
        const char *sets_member, *ways_member, *entries_key, *ways_key;
        uint64_t sets, ways;
    } caches[] = {{"pscl2_set", "pscl2_way", "cache2_entries", "cache2_ways", 4, 8},
                  {"pscl3_set", "pscl3_way", "cache3_entries", "cache3_ways", 2, 4},
                  {"pscl4_set", "pscl4_way", "cache4_entries", "cache4_ways", 1, 4},
                  {"pscl5_set", "pscl5_way", "cache5_entries", "cache5_ways", 1, 2}};
    static const struct {
        const char *member, *old_member;
        uint64_t stock;
    } limits[] = {{"rq_size", "ptw_rq_size", 16},
                  {"mshr_size", "ptw_mshr_size", 5},
                  {"max_read", "ptw_max_read", 2},
                  {"max_write", "ptw_max_write", 2}};
    map_tlb(core, "ITLB", "itlb", ROLE_ITLB);
    struct shape data = map_tlb(core, "DTLB", "dtlb", ROLE_DTLB);
    /* Since 2024-12 a look-up holds its place for a cycle more than its latency. */
    uint64_t ports = min_u64(max_u64(data.ports * data.look_up / (data.look_up + 1), 1), TLB_PORTS_MAX);
    import_count(core->target, "tlb_ports", core->reading->generation == CHAMPSIM_2024_12 ? ports : 0);
    struct shape second = map_tlb(core, "STLB", "stlb", ROLE_STLB);
    struct part walker = part_of_core(core, "PTW", "walker");
    import_count(walker.target, "walks", min_u64(second.mshrs, WALKS_MAX));
    import_count(walker.target, "latency", second.fill);
    for (size_t i = 0; i < COUNT_OF(caches); i++) {
        uint64_t ways = part_take(&walker, caches[i].ways_member, caches[i].ways);
        import_count(walker.target, caches[i].entries_key,
                     part_take(&walker, caches[i].sets_member, caches[i].sets) * ways);
        import_count(walker.target, caches[i].ways_key, ways);
    }
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        part_pass_over(&walker, limits[i].member, limits[i].stock);
        part_pass_over(&walker, limits[i].old_member, limits[i].stock);
    }
    part_close(&walker);
}

void champsim_map_virtual_memory(struct reading *reading, uint64_t page) {
    struct part mmu = part_of(reading, json_object_get(reading->root, "virtual_memory"), "virtual_memory", "mmu");
    struct import_target walker = {&reading->import, mmu.target.name, "walker"};
    bool scattered = !json_is_false(json_object_get(mmu.members, "randomization"));
    const json_t *seed = json_object_get(mmu.members, "randomization");
    /* The sequence is strata's own, so any part of a long seed serves as well as the whole. */
    if (json_number_value(seed) > NUMBER_MAX)
        json_object_set_new(mmu.members, "randomization", json_real(fmod(json_number_value(seed), NUMBER_MAX)));
    uint64_t penalty = part_take(&mmu, "minor_fault_penalty", 200);
    import_count(mmu.target, "page_size", page);
    import_text(mmu.target, "placement", scattered ? "random" : "sequential");
    import_count(mmu.target, "seed", part_take(&mmu, "randomization", 1));
    import_count(mmu.target, "first_touch_latency", penalty);
    import_count(walker, "new_table_latency", penalty);
    import_count(walker, "levels", part_take(&mmu, "num_levels", 5));
    if (part_take_size(&mmu, "pte_page_size", PAGE_BYTES) != PAGE_BYTES)
        part_note_unused(reading, "pte_page_size", mmu.target.name);
    json_object_del(mmu.members, "size"); /* it only bounds the frames to choose from */
    part_close(&mmu);
}
