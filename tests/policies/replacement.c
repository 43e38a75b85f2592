#include "cache/replace/registry.h"
#include "policies/harness.h"

#define EXPECT_OUTCOMES(policy, ways, letters, expected)                                                               \
    cr_expect_str_eq(harness_outcomes(policy, ways, letters), expected, "%s", harness_outcomes(policy, ways, letters))

/* After a b c d a, the root points at the half of c and d, so c goes although b is older. */
Test(replacement, plru_follows_its_tree) {
    EXPECT_OUTCOMES("plru", 4, "abcdaebdac", "mmmmHmHHHm");
    EXPECT_OUTCOMES("plru", 2, "abacab", "mmHmHm");
}

/* Figure 3 of the RRIP paper: two lines in use, a scan of four, and the two again. */
Test(replacement, srrip_keeps_used_lines_through_a_scan) {
    EXPECT_OUTCOMES("srrip bits=1", 4, "abbawxyzab", "mmHHmmmmmm");
    EXPECT_OUTCOMES("srrip", 4, "abbawxyzab", "mmHHmmmmHH");
    EXPECT_OUTCOMES("srrip frequency_priority=on", 4, "abbauvwxyzab", "mmHHmmmmmmmm");
    EXPECT_OUTCOMES("srrip", 4, "abbauvwxyzab", "mmHHmmmmmmHH");
}

static double loop_hit_rate(struct harness *cache, uint64_t first, uint64_t lines, int passes) {
    unsigned hits = 0;
    for (int pass = 0; pass < passes; pass++)
        for (uint64_t line = first; line < first + lines; line++)
            hits += harness_access(cache, line, 0, STRATA_LOAD);
    return (double)hits / (double)(lines * passes);
}

/* A loop over twice the cache: holding 7 of each set's 16 lines would hit 44% of the time, in the 7/8 of the sets
 * that do not lead for SRRIP. */
Test(replacement, drrip_resists_thrashing_and_turns_back) {
    struct harness *fixed = harness_create(STRATA_REPLACEMENT, "srrip", 256, 8);
    struct harness *cache = harness_create(STRATA_REPLACEMENT, "drrip", 256, 8);
    cr_expect_eq(loop_hit_rate(fixed, 0, 4096, 20), 0);
    loop_hit_rate(cache, 0, 4096, 5);
    cr_expect_float_eq(loop_hit_rate(cache, 0, 4096, 20), 7.0 / 16 * 7 / 8, 0.02);
    double rate = 0;
    for (uint64_t phase = 1; phase <= 30; phase++)
        rate = loop_hit_rate(cache, phase * 4096, 1024, 2);
    cr_expect_gt(rate, 0.43, "%f", rate);
    harness_destroy(fixed);
    harness_destroy(cache);
}

static unsigned hits_between_long_scans(const char *policy) {
    struct harness *cache = harness_create(STRATA_REPLACEMENT, policy, 1, 8);
    unsigned hits = 0;
    for (uint64_t round = 0, scanned = 100; round < 50; round++) {
        for (uint64_t i = 0; i < 8; i++)
            hits += harness_access(cache, i % 4, 0x400, STRATA_LOAD) && round >= 10 && i < 4;
        for (int i = 0; i < 40; i++)
            harness_access(cache, scanned++, 0x800, STRATA_LOAD);
    }
    harness_destroy(cache);
    return hits;
}

/* The SHiP paper's case: scans too long for SRRIP, made by another instruction than the working set. */
Test(replacement, ship_learns_which_instruction_scans) {
    cr_expect_eq(hits_between_long_scans("srrip"), 0);
    cr_expect_eq(hits_between_long_scans("ship"), 40 * 4);
}

Test(replacement, random_is_uniform_and_repeatable) {
    struct harness *caches[] = {harness_create(STRATA_REPLACEMENT, "random", 1, 5),
                                harness_create(STRATA_REPLACEMENT, "random", 1, 5),
                                harness_create(STRATA_REPLACEMENT, "random seed=1", 1, 5)};
    unsigned chosen[5] = {0}, same = 0, same_with_seed = 0;
    for (int i = 0; i < 10000; i++) {
        uint32_t way = replacement_random.victim(&caches[0]->context, NULL);
        chosen[way]++;
        same += way == replacement_random.victim(&caches[1]->context, NULL);
        same_with_seed += way == replacement_random.victim(&caches[2]->context, NULL);
    }
    for (int way = 0; way < 5; way++)
        cr_expect(chosen[way] > 1850 && chosen[way] < 2150);
    cr_expect(same == 10000 && same_with_seed < 2200);
    for (size_t i = 0; i < COUNT_OF(caches); i++)
        harness_destroy(caches[i]);
}

/* The cache keeps the order of LRU and FIFO itself, so tests/cache has their cases. */
Test(replacement, every_policy_serves_any_geometry) {
    static const uint32_t shapes[][2] = {{1, 1}, {1, 300}, {2, 3}, {7, 12}, {64, 16}};
    for (const struct strata_policy *const *policy = replacement_policies; *policy; policy++)
        for (size_t i = 0; i < COUNT_OF(shapes) && ((const struct strata_replacement *)*policy)->victim; i++) {
            uint64_t seed = i, lines = (uint64_t)shapes[i][0] * shapes[i][1];
            struct harness *cache = harness_create(STRATA_REPLACEMENT, (*policy)->name, shapes[i][0], shapes[i][1]);
            cr_expect_eq(loop_hit_rate(cache, 0, lines, 2), 0.5);
            for (int n = 0; n < 5000; n++)
                harness_access(cache, random_below(&seed, 3 * lines), random_below(&seed, 9), random_below(&seed, 6));
            harness_destroy(cache);
        }
}
