/* MESI, step by step. */
#include "cache/tiles.h"

enum { X = 0x1000 };

static struct tiles *three_cores(bool coherent) {
    return tiles_create(&(struct tiles_plan){
        .cores = 3,
        .private_levels = 2,
        .slices = 1,
        .levels = {config_from("latency=4 miss_latency=2 fill_latency=1"),
                   config_from("latency=12 miss_latency=5 fill_latency=3"),
                   config_from("latency=30 miss_latency=10 fill_latency=7")},
        .coherent = coherent,
    });
}

static unsigned served_by(struct tiles *tiles, bool timed, unsigned core, struct packet packet) {
    struct mock *data = tiles->cores[core].data;
    if (!timed)
        return do_now(data, packet);
    time_alone(data, packet);
    return data->received.items[data->received.count - 1].packet.level;
}

Test(coherence, a_line_moves_between_cores) {
    for (int timed = 0; timed < 2; timed++) {
        struct tiles *tiles = three_cores(true);
        struct cache *llc = tiles->slices[0], *first = tiles->cores[0].levels[0];
        cr_assert_eq(served_by(tiles, timed, 0, load_of(X)), LEVEL_MEMORY);
        cr_assert_eq(served_by(tiles, timed, 0, store_of(X)), 0, "a lone reader may write");
        cr_assert_eq(served_by(tiles, timed, 1, load_of(X)), LEVEL_REMOTE);
        cr_assert_eq(served_by(tiles, timed, 2, load_of(X)), 2);
        cr_assert_eq(served_by(tiles, timed, 1, store_of(X)), 2);
        cr_assert_eq(served_by(tiles, timed, 0, store_of(X)), LEVEL_REMOTE);
        cr_assert_eq(reported(llc, "forwards"), 2);
        cr_assert_eq(reported(llc, "upgrades_granted"), 1);
        cr_assert_eq(reported(llc, "invalidations_sent"), 3);
        cr_assert_eq(reported(llc, "writebacks_received"), 1);
        cr_assert_eq(reported(first, "downgrades"), 1);
        cr_assert_eq(reported(first, "invalidations"), 1);
        cr_assert_eq(reported(first, "coherence_misses"), 1);
        cr_assert_eq(reported(tiles->cores[1].levels[0], "upgrades"), 1);
        tiles_destroy(tiles);
    }
}

Test(coherence, sharing_is_false_when_the_bytes_differ) {
    for (int mode = 0; mode < 4; mode++) {
        bool timed = mode & 1, apart = mode & 2;
        struct tiles *tiles = three_cores(true);
        for (unsigned turn = 0; turn < 10; turn++) {
            uint64_t address = X + (apart ? 8 * (turn % 2) : 0);
            served_by(tiles, timed, turn % 2, load_of(address));
            served_by(tiles, timed, turn % 2, store_of(address));
        }
        /* After its first turn, each of core 0's four turns has a miss and an upgrade. */
        struct cache *l1d = tiles->cores[0].levels[0];
        cr_assert_eq(reported(l1d, "false_sharing_misses"), apart ? 8 : 0);
        cr_assert_eq(reported(l1d, "true_sharing_misses"), apart ? 0 : 8);
        tiles_destroy(tiles);
    }
}

Test(coherence, a_forward_waits_for_a_held_line) {
    enum { TO_DIRECTORY = 2 + 5, SNOOP = 10, GIVE_UP = 12, BACK = 7 + 3 + 1, HOLD = 60 };
    for (int held = 0; held < 2; held++) {
        struct tiles *tiles = three_cores(true);
        time_alone(tiles->cores[0].data, store_of(X));
        struct port *port = tiles->cores[0].data->port.peer;
        tick_t start = simulation_now(tiles->simulation) + CYCLE;
        cr_assert(!held || port->ops->try_hit(port, X, X, 0, CAUSE_STORE, start + HOLD * CYCLE));
        cr_assert_eq(time_alone(tiles->cores[1].data, store_of(X)),
                     (held ? HOLD : TO_DIRECTORY + SNOOP + GIVE_UP) + BACK);
        tiles_destroy(tiles);
    }
}

Test(coherence, separate_spaces_need_no_directory) {
    struct tiles *tiles = three_cores(false);
    cr_assert_null(tiles->slices[0]->directory);
    cr_assert_eq(time_alone(tiles->cores[1].data, store_of(X)), 2 + 5 + 10 + MEMORY_CYCLES + 7 + 3 + 1);
    tiles_destroy(tiles);
}
