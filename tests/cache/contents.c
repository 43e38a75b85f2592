/* Which lines end up where. Each case runs on the timed and on the functional path. */
#include "cache/rig.h"

#include <string.h>

#define ONE_LINE "size=64 ways=1 "
#define TWO_LINES "size=128 ways=2 "

enum { A = 0, B = 64, C = 128 };

static void perform(const struct column *column, bool timed, struct packet packet) {
    if (timed)
        time_alone(column->core, packet);
    else
        do_now(column->core, packet);
}

static size_t memory_saw(const struct column *column, enum packet_kind kind) {
    return count_kind(&column->memory->received, kind) + count_kind(&column->memory->functional, kind);
}

static bool is_dirty(struct cache *cache, uint64_t address) {
    return tags_find(&cache->tags, address >> cache->line_shift)->flags & LINE_DIRTY;
}

/* Defines the test and opens its body, in which LOAD and STORE act on `column`. */
#define BOTH_PATHS(name, ...)                                                                                          \
    static void name(const struct column *column, struct cache *l1, struct cache *l2, bool timed);                     \
    Test(contents, name) {                                                                                             \
        for (int timed = 0; timed < 2; timed++) {                                                                      \
            struct column column = COLUMN(__VA_ARGS__);                                                                \
            name(&column, column.levels[0], column.levels[1], timed);                                                  \
            simulation_destroy(column.simulation);                                                                     \
        }                                                                                                              \
    }                                                                                                                  \
    static void name(const struct column *column, __attribute__((unused)) struct cache *l1,                            \
                     __attribute__((unused)) struct cache *l2, bool timed)
#define LOAD(address) perform(column, timed, load_of(address))
#define STORE(address) perform(column, timed, store_of(address))

BOTH_PATHS(a_write_back_allocates_without_a_fetch, TWO_LINES, ONE_LINE) {
    STORE(A), LOAD(B);
    cr_assert(holds(l1, A) && !holds(l2, A), "an eviction below leaves the copy above");
    LOAD(C);
    cr_assert(is_dirty(l2, A));
    cr_assert_eq(memory_saw(column, PACKET_READ) + memory_saw(column, PACKET_READ_EXCLUSIVE), 3);
    cr_assert_eq(stats_of(l2)->accesses, 3);
    cr_assert_eq(stats_of(l2)->writebacks_received, 1);
}

BOTH_PATHS(an_inclusive_eviction_takes_the_dirty_copy_above, TWO_LINES, ONE_LINE "inclusion=inclusive") {
    STORE(A), LOAD(B);
    cr_assert_not(holds(l1, A));
    cr_assert_eq(stats_of(l1)->back_invalidations, 1);
    cr_assert_eq(memory_saw(column, PACKET_WRITEBACK), 1);
}

BOTH_PATHS(a_long_line_takes_all_its_parts, "size=256 ways=8 line=32", ONE_LINE "inclusion=inclusive") {
    LOAD(A), LOAD(A + 32), LOAD(B);
    cr_assert_eq(stats_of(l1)->back_invalidations, 2);
    cr_assert_eq(stats_of(l2)->hits, 1);
}

BOTH_PATHS(exclusive_levels_add_their_sizes, ONE_LINE, ONE_LINE "inclusion=exclusive") {
    STORE(A), LOAD(B), LOAD(A), LOAD(B), LOAD(A);
    cr_assert_eq(stats_of(l2)->misses, 2);
    cr_assert(is_dirty(l1, A) && holds(l2, B));
    cr_assert_eq(memory_saw(column, PACKET_WRITEBACK), 0);
}

BOTH_PATHS(write_through_passes_each_store_on, ONE_LINE "write_policy=through", "") {
    STORE(A), STORE(A + 8), LOAD(B);
    cr_assert_eq(stats_of(l1)->writebacks, 0);
    cr_assert_eq(stats_of(l1)->bytes_to_below, 16);
    cr_assert(is_dirty(l2, A));
}

BOTH_PATHS(a_store_can_go_around, "write_allocate=off") {
    STORE(A), STORE(A);
    cr_assert_not(holds(l1, A));
    cr_assert_eq(stats_of(l1)->write_misses, 2);
    cr_assert_eq(memory_saw(column, PACKET_WRITEBACK), 2);
}

BOTH_PATHS(a_full_write_can_skip_its_fetch, "line=8 full_writes_fetch=off") {
    STORE(A);
    cr_assert(is_dirty(l1, A));
    cr_assert_eq(stats_of(l1)->bytes_from_below, 0);
}

BOTH_PATHS(dirt_can_move_up, ONE_LINE, "dirty_moves_up=on") {
    STORE(A), LOAD(B), LOAD(A);
    cr_assert(is_dirty(l1, A) && !is_dirty(l2, A));
}

BOTH_PATHS(a_notice_refreshes_the_line_below, ONE_LINE "eviction_notices=on", TWO_LINES) {
    LOAD(A), LOAD(B), LOAD(C);
    cr_assert(holds(l2, A) && !holds(l2, B));
}

BOTH_PATHS(lru_can_ignore_write_hits, TWO_LINES "replacement=lru replacement.write_hits=off") {
    LOAD(A), LOAD(B), STORE(A), LOAD(C);
    cr_assert_not(holds(l1, A));
}

BOTH_PATHS(a_hashed_index_spreads_a_stride, "size=4KiB ways=1 index=hashed") {
    for (uint64_t i = 0; i < 64; i++)
        LOAD(i * 4096);
    cr_assert_gt(cache_filled_share(l1), 0.5);
}

Test(geometry, an_impossible_one_is_an_error) {
    static const struct {
        const char *settings, *below, *message;
    } cases[] = {
        {"size=1000", "", "l1.size is 1000, which is not a whole number of sets"},
        {"size=256 ways=8", "", "a multiple of 512,"},
        {"line=48", "", "not a power of two"},
        {"size=16GiB line=2", "", "the limit is"},
        {"line=128", "", "may not be longer"},
        {"line=32", "inclusion=exclusive", "make them equal"},
        {"inclusion=inclusive", "", "no cache is above"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct cache_config config = config_from(cases[i].settings), below = config_from(cases[i].below);
        struct error error;
        cr_assert_not(cache_setup_check(&(struct cache_setup){.config = &config, .below = &below}, "l1", "l2", &error));
        cr_assert_not_null(strstr(error.message, cases[i].message), "%s", error.message);
    }
}

/* The string with which Belady, Nelson and Shedler showed that a larger FIFO cache can miss more. */
Test(contents, fifo_shows_beladys_anomaly_and_lru_does_not) {
    static const struct {
        const char *settings, *outcomes;
    } cases[] = {{"size=192 ways=3 replacement=fifo", "mmmmmmmHHmmH"},
                 {"size=256 ways=4 replacement=fifo", "mmmmHHmmmmmm"},
                 {"size=192 ways=3 replacement=lru", "mmmmmmmHHmmm"},
                 {"size=256 ways=4 replacement=lru", "mmmmHHmHHmmm"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct column column = COLUMN(cases[i].settings);
        char text[] = "abcdabeabcde";
        for (char *letter = text; *letter; letter++)
            *letter = do_now(column.core, load_of(64 * (uint64_t)*letter)) == 0 ? 'H' : 'm';
        cr_assert_str_eq(text, cases[i].outcomes);
        simulation_destroy(column.simulation);
    }
}

/* L2 holds A and B. With the read first, C replaces A, and A's write-back then replaces B. */
BOTH_PATHS(a_victim_is_written_back_after_the_read, TWO_LINES, TWO_LINES) {
    STORE(A), LOAD(B), LOAD(C);
    cr_assert_eq(stats_of(l2)->evictions, 2);
    cr_assert(is_dirty(l2, A) && holds(l2, C));
}

/* With the write-back first, it hits in L2 and makes A the newest, so C replaces B. */
BOTH_PATHS(a_victim_can_be_written_back_before_the_read, TWO_LINES "evict_first=on", TWO_LINES) {
    STORE(A), LOAD(B), LOAD(C);
    cr_assert_eq(stats_of(l2)->evictions, 1);
    cr_assert(is_dirty(l2, A) && holds(l2, C) && holds(l1, B) && holds(l1, C));
    cr_assert(stats_of(l1)->evictions == 1 && stats_of(l1)->writebacks == 1);
}

/* The first level asks for three lines: A, the next as a prefetch, and a far one as a prefetch. The second level's
 * prefetcher covers only the second. */
BOTH_PATHS(coverage_counts_the_prefetches_from_above_as_misses_too, "prefetcher=next_line",
           "prefetcher=next_line prefetcher.tagged=on prefetcher.degree=1") {
    LOAD(A), perform(column, timed, prefetch_of(100 * 64));
    cr_assert(stats_of(l2)->misses == 1 && stats_of(l2)->prefetch_read_misses == 1);
    cr_assert_eq(stats_of(l2)->prefetches_timely + stats_of(l2)->prefetches_late, 1);
    cr_assert_eq(reported(l2, "prefetch_coverage"), 1 / 3.0);
}

/* Returns the hits of the exclusive level on four lines that one instruction loops over, between another's scans. */
static uint64_t exclusive_hits_between_scans(const char *second_level, bool timed) {
    struct column column = COLUMN(ONE_LINE, second_level);
    uint64_t before = 0;
    for (uint64_t round = 0, scanned = 100; round < 30; round++) {
        before = round == 20 ? stats_of(column.levels[1])->hits : before;
        for (uint64_t i = 0; i < 8 + 40; i++) {
            struct packet load = load_of(64 * (i < 8 ? i % 4 : scanned++));
            load.pc = i < 8 ? 0x400 : 0x800;
            perform(&column, timed, load);
        }
    }
    uint64_t hits = stats_of(column.levels[1])->hits - before;
    simulation_destroy(column.simulation);
    return hits;
}

/* SRRIP hits only on each round's second pass. SHiP keeps the lines through the scan, if it can tell the PCs apart. */
Test(contents, an_exclusive_cache_learns_which_instruction_brought_a_line) {
    for (int timed = 0; timed < 2; timed++) {
        cr_assert_eq(exclusive_hits_between_scans("size=512 ways=8 inclusion=exclusive replacement=srrip", timed), 40);
        cr_assert_eq(exclusive_hits_between_scans("size=512 ways=8 inclusion=exclusive replacement=ship", timed), 80);
    }
}

/* A loop over twice the cache. SRRIP never hits, so a duel that sees the misses turns to bimodal insertion. */
Test(contents, an_exclusive_cache_duels) {
    struct column column = COLUMN(ONE_LINE, "size=32KiB ways=8 inclusion=exclusive replacement=drrip");
    for (uint64_t i = 0; i < 10 * 1024; i++)
        do_now(column.core, load_of(i % 1024 * 64));
    cr_assert_gt(reported(column.levels[1], "bimodal_fills"), 3 * reported(column.levels[1], "static_fills"));
    simulation_destroy(column.simulation);
}
