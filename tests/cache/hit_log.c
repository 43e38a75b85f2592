/* Hits that are promised ahead of the clock reach the policies in time order, and at their own time. */
#include "cache/rig.h"

#define L1 "latency=4 miss_latency=2 fill_latency=1 "

enum { A = 0, B = 64, C = 128, START = 1000 };

static bool hit_at(const struct column *column, uint64_t address, uint64_t cycle) {
    struct port *port = column->core->port.peer;
    return port->ops->try_hit(port, address, address, 0x400, CAUSE_LOAD, cycle * CYCLE);
}

static void run_until(const struct column *column, uint64_t cycle) {
    struct error error;
    cr_assert_neq(simulation_run(column->simulation, cycle * CYCLE, &error), STOP_FAILED);
}

Test(hit_log, replacement_sees_hits_in_time_order) {
    static const char *const caches[] = {L1 "size=128 ways=2", L1 "size=128 ways=2 replacement=plru"};
    for (size_t i = 0; i < COUNT_OF(caches); i++) {
        struct column column = COLUMN(caches[i]);
        do_now(column.core, load_of(A));
        do_now(column.core, load_of(B));
        cr_assert(hit_at(&column, A, 30) && hit_at(&column, B, 10));
        time_alone(column.core, load_of(C));
        cr_assert(holds(column.levels[0], A) && !holds(column.levels[0], B), "%s", caches[i]);
        simulation_destroy(column.simulation);
    }
}

/* C replaces A at cycle 102, before A's hit. If that hit were credited to the slot, C would outlive B. */
Test(hit_log, a_hit_does_not_count_for_the_next_line_in_its_slot) {
    struct column column = COLUMN(L1 "size=128 ways=2 replacement=plru");
    do_now(column.core, load_of(A));
    do_now(column.core, load_of(B));
    mock_send(column.core, 0, load_of(C));
    run_until(&column, 100);
    cr_assert(hit_at(&column, A, 130) && hit_at(&column, B, 120));
    mock_resume(column.simulation);
    time_alone(column.core, load_of(3 * 64));
    cr_assert(holds(column.levels[0], B) && !holds(column.levels[0], C));
    simulation_destroy(column.simulation);
}

/* The hits come in the order 2, 0, 1, which has no stride; their times give 0, 1, 2. No miss follows. */
Test(hit_log, a_prefetch_leaves_at_the_time_of_its_hit) {
    struct column column = COLUMN(L1 "prefetcher=ip_stride prefetcher.degree=1");
    for (uint64_t line = 0; line < 3; line++) {
        struct packet load = load_of(64 * line);
        load.pc = 64 * line;
        do_now(column.core, load);
    }
    cr_assert(hit_at(&column, C, 40) && hit_at(&column, A, 5) && hit_at(&column, B, 39));
    mock_resume(column.simulation);
    cr_assert_eq(column.memory->received.count, 1);
    cr_assert_eq(column.memory->received.items[0].packet.address, 3 * 64);
    cr_assert_eq(cycle_received(column.memory, 0), 40 + 2);
    simulation_destroy(column.simulation);
}

Test(hit_log, the_earliest_hit_is_a_prefetched_lines_first_use) {
    struct column column = COLUMN(L1 "prefetcher=next_line prefetcher.tagged=on");
    do_now(column.core, load_of(A));
    cr_assert(hit_at(&column, B, 30) && hit_at(&column, B, 10) && hit_at(&column, A, 0));
    mock_resume(column.simulation);
    cr_assert_eq(column.memory->received.count, 1);
    cr_assert_eq(cycle_received(column.memory, 0), 10 + 2);
    cr_assert_eq(stats_of(column.levels[0])->prefetches_timely, 1);
    simulation_destroy(column.simulation);
}

Test(hit_log, what_no_policy_observes_is_not_logged) {
    struct column column = COLUMN(L1 "prefetcher=stream");
    do_now(column.core, load_of(A));
    for (unsigned i = 0; i < 2 * HIT_LOG_SIZE; i++)
        cr_assert(hit_at(&column, A, 10));
    cr_assert_not(simulation_is_busy(column.simulation));
    cr_assert_eq(stats_of(column.levels[0])->hits, 2 * HIT_LOG_SIZE);
    simulation_destroy(column.simulation);
}

Test(hit_log, a_log_full_of_hits_that_lie_ahead_refuses_more) {
    struct column column = COLUMN(L1 "replacement=plru");
    do_now(column.core, load_of(A));
    for (unsigned i = 1; i < HIT_LOG_SIZE; i++)
        cr_assert(hit_at(&column, A, 10));
    cr_assert_not(hit_at(&column, A, 10));
    mock_send(column.core, 11 * CYCLE, load_of(A));
    mock_resume(column.simulation);
    cr_assert(hit_at(&column, A, 20));
    simulation_destroy(column.simulation);
}

/* A, B, E and F share one of two sets. The last hit makes A the newest of four lines, so that E and F push it out of
 * its set but not out of a fully associative cache. If the classifier saw that hit early, it would blame capacity. */
Test(hit_log, the_classifier_sees_hits_in_time_order) {
    enum { LINE_B = 128, LINE_C = 64, LINE_D = 192, LINE_E = 256, LINE_F = 384 };
    struct column column = COLUMN("size=256 ways=2 classify=on");
    for (uint64_t address = A; address <= LINE_D; address += 64)
        do_now(column.core, load_of(address));
    cr_assert(hit_at(&column, A, 40) && hit_at(&column, LINE_B, 10) && hit_at(&column, LINE_C, 20) &&
              hit_at(&column, LINE_D, 30));
    mock_send(column.core, 50 * CYCLE, load_of(LINE_E));
    mock_send(column.core, 50 * CYCLE, load_of(LINE_F));
    mock_send(column.core, START * CYCLE, load_of(A));
    mock_resume(column.simulation);
    cr_assert_eq(reported(column.levels[0], "conflict_misses"), 1);
    cr_assert_eq(reported(column.levels[0], "capacity_misses"), 0);
    simulation_destroy(column.simulation);
}

/* The table has one entry. The second instruction takes it, so a repeat that was shown would give it back to the first,
 * and the second's stride of one line would never be confirmed. */
Test(hit_log, a_classifier_does_not_change_what_the_prefetcher_sees) {
#define ONE_ENTRY L1 "prefetcher=ip_stride prefetcher.sets=1 prefetcher.ways=1 prefetcher.degree=1 "
    for (int classifies = 0; classifies < 2; classifies++) {
        struct column column = COLUMN(classifies ? ONE_ENTRY "classify=on" : ONE_ENTRY);
        struct port *port = column.core->port.peer;
        for (uint64_t line = 0; line < 3; line++)
            do_now(column.core, prefetch_of(64 * line));
        for (uint64_t line = 0; line < 3; line++) {
            cr_assert(hit_at(&column, A, 10 + 2 * line));
            cr_assert(port->ops->try_hit(port, 64 * line, 64 * line, 0x800, CAUSE_LOAD, (11 + 2 * line) * CYCLE));
        }
        mock_resume(column.simulation);
        cr_assert(holds(column.levels[0], 3 * 64));
        simulation_destroy(column.simulation);
    }
}
