#include "cache/prefetch/registry.h"
#include "policies/harness.h"

static struct harness *harness;

static void start(const char *policy) {
    if (harness)
        harness_destroy(harness);
    harness = harness_create(STRATA_PREFETCHER, policy, 64, 8);
}

static void stop(void) {
    harness_destroy(harness);
}

TestSuite(prefetch, .fini = stop);

static const char *miss(uint64_t line, uint64_t pc) {
    return harness_prefetch(harness, (struct strata_access){.line = line, .pc = pc, .cause = STRATA_LOAD});
}

static const char *hit(uint64_t line, bool first_use) {
    return harness_prefetch(
        harness, (struct strata_access){.line = line, .cause = STRATA_LOAD, .hit = true, .prefetched = first_use});
}

#define EXPECT_LINES(call, expected)                                                                                   \
    do {                                                                                                               \
        const char *offsets = call;                                                                                    \
        cr_expect_str_eq(offsets, expected, "got '%s'", offsets);                                                      \
    } while (0)

Test(prefetch, next_line_stops_at_the_page_unless_told) {
    start("next-line degree=3");
    EXPECT_LINES(hit(10, false), "1 2 3");
    EXPECT_LINES(miss(62, 0), "1");
    start("next_line tagged=on cross_pages=on");
    EXPECT_LINES(hit(10, false), "");
    EXPECT_LINES(hit(63, true), "1");
}

Test(prefetch, ip_stride_keeps_instructions_apart) {
    start("ip_stride");
    for (int i = 0; i < 2; i++) {
        EXPECT_LINES(miss(3 * i, 0x400), "");
        EXPECT_LINES(miss(700 - 2 * i, 0x404), "");
    }
    EXPECT_LINES(miss(6, 0x400), "3 6 9");
    EXPECT_LINES(miss(696, 0x404), "-2 -4 -6");
    EXPECT_LINES(miss(6, 0x400), "");
    EXPECT_LINES(miss(9, 0x400), "3 6 9");
    EXPECT_LINES(miss(10, 0x400), "");
}

Test(prefetch, confident_stride_survives_as_many_odd_strides_as_it_has_confidence) {
    start("confident_stride degree=2");
    EXPECT_LINES(miss(0, 0), "");
    EXPECT_LINES(miss(3, 0), "");
    EXPECT_LINES(miss(6, 0), "3 6");
    EXPECT_LINES(hit(40, false), "");
    EXPECT_LINES(hit(9, true), "3 6");
    EXPECT_LINES(miss(14, 0), "5 10");
    EXPECT_LINES(miss(21, 0), "");
    EXPECT_LINES(miss(28, 0), "7 14");
}

Test(prefetch, ip_stride_can_forget_on_a_repeat_as_champsim_does) {
    start("ip_stride repeat_resets=on");
    for (int line = 0; line < 10; line++) {
        EXPECT_LINES(miss(line, 0x400), "");
        EXPECT_LINES(miss(line, 0x400), "");
    }
    miss(10, 0x400);
    EXPECT_LINES(miss(11, 0x400), "1 2 3");
}

Test(prefetch, ip_stride_evicts_the_instruction_used_longest_ago) {
    start("ip_stride sets=1 ways=2");
    for (int line = 0; line < 2; line++) {
        miss(line, 0x10);
        miss(line, 0x20);
    }
    miss(2, 0x10);
    miss(0, 0x30);
    EXPECT_LINES(miss(3, 0x10), "1 2 3");
    EXPECT_LINES(miss(2, 0x20), "");
}

Test(prefetch, stream_trains_on_three_misses_and_runs_to_its_distance) {
    start("stream distance=4");
    EXPECT_LINES(miss(10, 0), "");
    EXPECT_LINES(miss(700, 0), "");
    EXPECT_LINES(miss(11, 0), "");
    EXPECT_LINES(miss(698, 0), "");
    EXPECT_LINES(miss(12, 0), "1 2");
    EXPECT_LINES(miss(697, 0), "-1 -2");
    EXPECT_LINES(hit(13, true), "2 3");
    EXPECT_LINES(hit(14, true), "3 4");
    EXPECT_LINES(hit(15, true), "4");
    EXPECT_LINES(hit(15, false), "");
}

Test(prefetch, stream_needs_both_misses_on_one_side) {
    start("stream");
    miss(20, 0);
    miss(22, 0);
    EXPECT_LINES(miss(19, 0), "");
    EXPECT_LINES(miss(18, 0), "-1 -2");
}

/* A stream whose prefetches complete `delay` accesses after they were asked for. Returns the offset that it settles
 * on, or 0 for none. */
static int settled_offset(uint64_t stride, unsigned delay) {
    uint64_t flying[64] = {0}, seed = 1;
    int offset = 0;
    for (uint64_t i = 0; i < 20000; i++) {
        uint64_t line = stride ? 64 + i * stride : random_next(&seed) >> 20, *slot = &flying[i % delay];
        if (*slot)
            prefetcher_best_offset.on_fill(&harness->context,
                                           &(struct strata_access){.line = *slot, .prefetched = true});
        miss(line, 0);
        *slot = harness->count ? harness->lines[0] : 0;
        if (!harness->count)
            prefetcher_best_offset.on_fill(&harness->context, &(struct strata_access){.line = line});
        if (line % 64 < 8)
            offset = harness->count ? (int)(harness->lines[0] - line) : 0;
    }
    return offset;
}

Test(prefetch, best_offset_finds_a_timely_multiple_of_the_stride) {
    start("best_offset");
    int offset = settled_offset(3, 4);
    cr_expect(offset % 3 == 0 && offset >= 12 && offset <= 30, "%d", offset);
    start("best_offset");
    offset = settled_offset(1, 9);
    cr_expect(offset >= 9 && offset <= 30, "%d", offset);
}

Test(prefetch, best_offset_turns_off_for_random_lines) {
    start("best_offset");
    cr_expect_eq(settled_offset(0, 4), 0);
    cr_expect_eq(harness->context.counters[1], harness->context.counters[0]);
    /* 26 offsets fit in a page, and a phase is 100 rounds of them. */
    cr_expect_eq(harness->context.counters[0], 20000 / (26 * 100));
}

Test(prefetch, spp_learns_a_repeating_path_and_carries_it_across_pages) {
    static const int deltas[] = {1, 2, 4};
    start("spp");
    static bool fetched[64 * 64];
    unsigned used = 0, wasted = 0, uncovered = 0, longest = 0;
    for (uint64_t line = 0, i = 0; line < COUNT_OF(fetched); line += deltas[i++ % 3]) {
        bool late = line >= COUNT_OF(fetched) / 2;
        used += late;
        uncovered += late && !fetched[line];
        fetched[line] ? hit(line, true) : miss(line, 0);
        fetched[line] = false;
        for (uint32_t j = 0; j < harness->count; j++)
            fetched[harness->lines[j]] = true;
        longest = harness->count > longest ? harness->count : longest;
    }
    for (size_t line = COUNT_OF(fetched) / 2; line < COUNT_OF(fetched); line++)
        wasted += fetched[line];
    cr_expect_eq(uncovered, 32, "only the first line of each page misses, not %u of %u", uncovered, used);
    cr_expect_eq(wasted, 0);
    cr_expect_gt(longest, 3, "an accurate path is followed for several steps");
}

Test(prefetch, spp_fetches_only_deltas_above_its_threshold) {
    start("spp threshold=30");
    static const int followers[] = {2, 2, 2, 2, 5, 5, 5, 9};
    for (uint64_t page = 0; page < COUNT_OF(followers); page++) {
        miss(page * 64, 0);
        miss(page * 64 + 1, 0);
        miss(page * 64 + 1 + followers[page], 0);
    }
    miss(6400, 0);
    EXPECT_LINES(miss(6401, 0), "2 5");
}

Test(prefetch, every_prefetcher_stays_in_the_page_and_finds_a_sequence) {
    for (const struct strata_policy *const *policy = prefetchers; *policy; policy++) {
        start((*policy)->name);
        unsigned strays = 0, issued = 0;
        for (uint64_t i = 0, seed = 1, line = 0; i < 20000; i++) {
            line = random_below(&seed, 40) ? line + 1 : random_next(&seed) >> random_below(&seed, 64);
            miss(line, 0x400);
            issued += harness->count;
            for (uint32_t j = 0; j < harness->count; j++)
                strays += harness->lines[j] / 64 != line / 64;
        }
        cr_expect(strays == 0 && issued > 1000, "%s: %u of %u", (*policy)->name, strays, issued);
    }
}
