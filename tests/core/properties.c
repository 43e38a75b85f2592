/* What must hold for any program on any core. */
#include "base/random.h"
#include "core/programs.h"

#include <criterion/criterion.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { LENGTH = 3000, EVERYTHING = WITH_MISSES | WITH_DIVIDES | WITH_COMPOUNDS | WITH_ODDITIES | WITH_LOOPS };

static void vary_settings(struct rig *rig, uint64_t *seed) {
    static const char *const choices[] = {"kind=in-order",
                                          "disambiguation=conservative",
                                          "store_buffer=2",
                                          "fetch_block=16",
                                          "fetch_prefetch=24",
                                          "splitting=none",
                                          "splitting=apart",
                                          "fusion=pairs",
                                          "string_width=0",
                                          "string_width=4096",
                                          "architectural_registers=0",
                                          "special_registers=on",
                                          "loads_hold_issue_queue=on",
                                          "word_violations=on",
                                          "memory_renaming=on",
                                          "decoded_cache_sets=2 decoded_cache_ways=2",
                                          "commit_latency=0 release_latency=0 load_latency=0 forward_delay=0",
                                          "commit_latency=200 release_latency=200",
                                          "rob=600 issue_queue=300 load_queue=200 int_registers=900"};
    rig_set(rig, "disambiguation=store-sets splitting=fused split_stores=on wrong_path_fetch=on wrong_path_loads=on");
    for (size_t i = 0; i < COUNT_OF(choices); i++)
        if (random_below(seed, 6) == 0)
            rig_set(rig, choices[i]);
    if (random_below(seed, 16) == 0)
        rig_set(rig, "kind=blocking");
    else if (random_below(seed, 6) == 0)
        rig_set(rig, "kind=staged alu_operand_delay=1 memory_operand_delay=1 pending_accesses=2");
    if (random_below(seed, 3) == 0)
        add_random_port_table(rig, seed, true);
    rig->mshrs = random_below(seed, 3);
    rig->cache = random_below(seed, 2) ? "size=2048 ways=2 mshrs=4" : NULL;
    rig->isa = random_below(seed, 2) ? ISA_X86_64 : ISA_AARCH64;
}

static struct rig random_rig(uint64_t seed, uint32_t lacks) {
    struct rig rig = random_core(&seed);
    vary_settings(&rig, &seed);
    rig.facts &= ~lacks;
    add_random_program(&rig, &seed, EVERYTHING, LENGTH);
    return rig;
}

static void expect_same_results(const struct rig *plain, const struct rig *other, uint64_t seed) {
    size_t same = 0;
    while (same < plain->retired_count && plain->retired[same].committed == other->retired[same].committed)
        same++;
    cr_expect_eq(same, plain->retired_count, "seed %" PRIu64 ": instruction %zu commits in another cycle", seed, same);
    double stack = 0;
    for (size_t i = 0; i < plain->stats.count && same == plain->retired_count; i++) {
        const struct stat_value *stat = &plain->stats.values[i];
        if (stat->value != other->stats.values[i].value)
            cr_expect_fail("seed %" PRIu64 ": %s differs", seed, stat->name);
        stack += strncmp(stat->name, "cpi.", 4) ? 0 : stat->value;
    }
    cr_expect(same < plain->retired_count || fabs(stack * rig_stat(plain, "core.ipc") - 1) < 1e-9);
}

/* Returns how many wrong-path loads there were. */
static double expect_unmoved(uint32_t lacks) {
    static const unsigned block_lengths[] = {1, 2, 7, 100, 254, MAX_BLOCK_LENGTH};
    double wrong_path_loads = 0;
    for (uint64_t seed = 0; seed < random_run_count(40); seed++) {
        struct rig plain = random_rig(seed, lacks), other = random_rig(seed, lacks);
        other.block_length = block_lengths[seed % COUNT_OF(block_lengths)];
        other.batch_blocks = 1 + seed % 5;
        other.gives_ids = seed % 7 < 3;
        other.count_every = 1 + seed % 50;
        rig_run(&plain);
        rig_run(&other);
        cr_expect_eq(other.count_events, other.retired_count / other.count_every, "seed %" PRIu64, seed);
        cr_expect_eq(other.late_count_events, 0, "seed %" PRIu64, seed);
        expect_same_results(&plain, &other, seed);
        wrong_path_loads += rig_stat(&plain, "core.wrong_path_loads");
        rig_free(&plain);
        rig_free(&other);
    }
    return wrong_path_loads;
}

Test(any_core, is_unmoved_by_block_cuts_ids_batches_and_count_events) {
    cr_expect_gt(expect_unmoved(0), 100);
}

Test(any_core, is_unmoved_in_a_trace_with_no_branches) {
    expect_unmoved(TRACE_HAS_BRANCHES);
}

Test(any_core, is_unmoved_in_a_trace_of_fetches_and_accesses_alone) {
    expect_unmoved(TRACE_HAS_BRANCHES | TRACE_HAS_REGISTERS | TRACE_HAS_CLASSES | TRACE_HAS_LENGTHS);
}

Test(any_core, is_unmoved_in_a_trace_with_no_classes) {
    expect_unmoved(TRACE_HAS_CLASSES | TRACE_HAS_ADDRESS_SOURCES);
}
