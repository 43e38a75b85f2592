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
