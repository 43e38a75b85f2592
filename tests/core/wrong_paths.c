/* What runs after a mispredicted branch. Cycles are worked out by hand, as in exact.c. */
#include "core/exact.h"

TestSuite(wrong_paths, .fini = free_rig);

enum { LOADED = 1, UNTOUCHED = 4, SKIPPED = 5, LATE = 6, FIRST_LINES = MISSING + 0x8000, LINES = MISSING + 0x9000 };

/* A branch on a miss may skip one operation, and then come the loads. The system call ends any wrong path, and gives
 * the next pass new bases. */
static void add_pass(bool skips, uint8_t base, unsigned loads) {
    rig.pc = CODE;
    add_load(&rig, LOADED, 0, MISSING + 64 * skips, 8);
    add_branch(&rig, LOADED, skips ? rig.pc + 8 : 0);
    if (!skips)
        add_op(&rig, OP_ALU, SKIPPED, SKIPPED, 0);
    add_op(&rig, OP_ALU, LATE, LOADED, 0);
    for (unsigned i = 0; i < loads; i++)
        add_load(&rig, 9, base, (skips ? LINES : FIRST_LINES) + 64 * i, 8);
    with_destination(add_op(&rig, OP_SYSCALL, UNTOUCHED, UNTOUCHED, 0), SKIPPED);
    add_branch(&rig, 0, CODE)->code.branch = BRANCH_JUMP;
}

/* The first pass shows the code. In the second, fetch wrongly falls through. Returns the place of that pass's miss. */
static size_t run_two_passes(const char *settings, uint8_t base, unsigned loads) {
    free_rig();
    rig = rig_create("wrong_path_loads=on");
    add_pass(false, base, loads);
    size_t miss = rig.count;
    add_pass(true, base, loads);
    rerun(settings);
    return miss;
}

/* The nth request with that cause, or NULL. */
static const struct timed_packet *request(const struct packet_log *log, enum packet_cause cause, unsigned nth) {
    for (size_t i = 0; i < log->count; i++)
        if (log->items[i].packet.cause == cause && !nth--)
            return &log->items[i];
    return NULL;
}

static unsigned wrong_loads_before(uint64_t cycle) {
    unsigned count = 0;
    for (const struct timed_packet *sent;
         (sent = request(&rig.data_requests, CAUSE_WRONG_LOAD, count)) && sent->when / CYCLE < cycle;)
        count++;
    return count;
}

static unsigned wrong_loads(void) {
    return wrong_loads_before(UINT64_MAX);
}

Test(wrong_paths, a_path_that_converges_asks_for_the_right_line_early) {
    size_t miss = run_two_passes("", UNTOUCHED, 1);
    cr_assert_eq(wrong_loads(), 1);
    const struct timed_packet *sent = request(&rig.data_requests, CAUSE_WRONG_LOAD, 0);
    cr_expect_eq(sent->packet.address, LINES);
    /* The jump, the miss, the branch and the skipped operation fill a cycle of dispatch. */
    cr_expect_eq(sent->when, (rig.retired[miss].issued + 1) * CYCLE);
    EXPECT_STAT("core.wrong_paths", 1);
    EXPECT_STAT("core.wrong_path_loads", 1);
    EXPECT_STAT("core.wrong_path_guesses", 0);
}

Test(wrong_paths, a_load_that_depends_on_the_skipped_code_never_gets_the_right_line) {
    run_two_passes("", SKIPPED, 1);
    const struct timed_packet *sent = request(&rig.data_requests, CAUSE_WRONG_LOAD, 0);
    cr_expect(!sent || sent->packet.address != LINES);
    EXPECT_STAT("core.wrong_paths", 1);
    EXPECT_STAT("core.wrong_path_guesses", rig_stat(&rig, "core.wrong_path_loads"));
}

Test(wrong_paths, a_load_can_issue_beside_the_branch_but_no_later) {
    size_t miss = run_two_passes("", LOADED, 1);
    cr_assert_eq(wrong_loads(), 1);
    cr_expect_eq(request(&rig.data_requests, CAUSE_WRONG_LOAD, 0)->when, rig.retired[miss + 1].issued * CYCLE);
    run_two_passes("", LATE, 1);
    cr_expect_eq(wrong_loads(), 0);
    EXPECT_STAT("core.wrong_path_loads", 0);
}

Test(wrong_paths, the_window_bounds_the_path) {
    run_two_passes("", UNTOUCHED, 10);
    cr_expect_eq(wrong_loads(), 10);
    rerun("rob=8"); /* less the miss, the branch and two operations */
    cr_expect_eq(wrong_loads(), 4);
    rerun("rob=64 load_queue=4");
    cr_expect_eq(wrong_loads(), 3);
}

Test(wrong_paths, a_full_issue_queue_stops_the_path) {
    size_t miss = run_two_passes("issue_queue=3", UNTOUCHED, 10);
    cr_expect_eq(wrong_loads_before(rig.retired[miss].issued + MISS_CYCLES), 10);
    rerun("issue_queue=2"); /* the branch and the late operation fill it */
    cr_expect_eq(wrong_loads_before(rig.retired[miss].issued + MISS_CYCLES), 0);
}

Test(wrong_paths, loads_wait_for_mshrs_and_are_dropped_when_the_branch_resolves) {
    size_t miss = run_two_passes("", UNTOUCHED, 10);
    rig.mshrs = 3;
    rig_run(&rig);
    cr_expect_eq(wrong_loads_before(rig.retired[miss].issued + MISS_CYCLES), 2);
    /* All three MSHRs come free in the two cycles before the branch has its result. */
    cr_expect_eq(wrong_loads(), 5);
}

Test(wrong_paths, their_misses_are_counted_apart_and_spare_the_right_path_its_own) {
    size_t miss = run_two_passes("", UNTOUCHED, 3);
    rig.cache = "latency=4";
    rig_run(&rig);
    EXPECT_STAT("core.loads", 8);
    EXPECT_STAT("l1d.accesses", 8);
    EXPECT_STAT("l1d.misses", 5);
    EXPECT_STAT("l1d.wrong_path_misses", 3);
    cr_expect_eq(rig.retired[miss + 3].completed, rig.retired[miss + 3].issued + 4 + 1);
    rerun("wrong_path_loads=off");
    EXPECT_STAT("l1d.misses", 8);
    EXPECT_STAT("l1d.wrong_path_accesses", 0);
}

Test(wrong_paths, an_in_order_core_runs_none) {
    run_two_passes("kind=in-order", UNTOUCHED, 1);
    cr_expect_eq(wrong_loads(), 0);
}

Test(wrong_paths, fetch_goes_where_the_branch_went_before) {
    enum { FAR = MISSING + 0x400 };
    rig = rig_create("wrong_path_fetch=on");
    for (unsigned i = 0; i < 3; i++) {
        add_branch(&rig, 0, FAR);
        add_branch(&rig, 0, CODE)->code.branch = BRANCH_JUMP;
    }
    add_branch(&rig, 0, 0);
    add_independent(OP_ALU, 1);
    rig_run(&rig);
    const struct timed_packet *sent = request(&rig.fetch_requests, CAUSE_WRONG_FETCH, 0);
    cr_assert(sent && !request(&rig.fetch_requests, CAUSE_WRONG_FETCH, 1));
    cr_expect_eq(sent->packet.address, FAR);
    cr_expect_eq(sent->when, (rig.retired[6].fetched + 1) * CYCLE);
    rerun("wrong_path_fetch=off");
    cr_expect_null(request(&rig.fetch_requests, CAUSE_WRONG_FETCH, 0));
}
