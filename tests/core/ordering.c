/* Loads and stores: forwarding, disambiguation and the store queue. Cycles are worked out by hand, as in exact.c. */
#include "core/exact.h"

TestSuite(ordering, .fini = free_rig);

Test(ordering, a_covering_store_supplies_a_load_and_a_partial_one_must_drain) {
    rig = rig_create("multiply_latency=3");
    add_op(&rig, OP_MULTIPLY, 1, 0, 0);
    add_store(&rig, 0, 1, DATA, 4);
    add_load(&rig, 3, 0, DATA + 2, 2);
    add_load(&rig, 4, 0, DATA, 8); /* the store commits in 8, drains in 9 and is written in 12 */
    add_load(&rig, 5, 0, DATA + 4, 4);
    rig_run(&rig);
    EXPECT_CYCLES(issued, 3, 6, 7, 12, 4);
    EXPECT_CYCLES(completed, 6, 7, 9, 16, 8);
    cr_expect_eq(rig_stat(&rig, "core.forwarded_loads"), 1);
}

static void add_late_store_and_load(uint64_t load_address) {
    rig.pc = CODE;
    add_op(&rig, OP_DIVIDE, 1, 1, 0);
    add_store(&rig, 1, 0, DATA, 8);
    add_load(&rig, 3, 0, load_address, 8);
}

Test(ordering, a_conservative_load_waits_for_every_older_store) {
    rig = rig_create("divide_latency=20");
    add_late_store_and_load(DATA + 8);
    rig_run(&rig);
    EXPECT_CYCLES(issued, 3, 23, 3);
    rig_set(&rig, "disambiguation=conservative");
    rig_run(&rig);
    EXPECT_CYCLES(issued, 3, 23, 24);
}

Test(ordering, ordered_stores_do_not_hold_back_the_loads_of_read_modify_writes) {
    rig = rig_create("ordered_stores=on store_ports=3");
    add_load(&rig, 0, 0, MISSING, 8)->code.operands[0].kind = ACCESS_MODIFY;
    add_load(&rig, 0, 0, MISSING + 64, 8)->code.operands[0].kind = ACCESS_MODIFY;
    add_store(&rig, 0, 0, DATA, 8);
    rig_run(&rig);
    cr_expect_eq(rig.retired[1].issued, 3);
    cr_expect_eq(rig.retired[2].completed, rig.retired[1].completed);
    cr_expect_gt(rig.retired[2].completed, 100);
}

Test(ordering, store_sets_learn_from_a_violation) {
    rig = rig_create("divide_latency=20 disambiguation=store-sets violation_penalty=10");
    add_late_store_and_load(DATA);
    add_late_store_and_load(DATA);
    add_late_store_and_load(DATA + 8);
    rig_run(&rig);
    EXPECT_CYCLES(issued, 3, 23, 34, 34, 54, 55, 54, 74, 75);
    cr_expect_eq(rig_stat(&rig, "core.order_violations"), 1);
}

Test(ordering, a_store_to_other_bytes_of_the_word_can_be_a_violation) {
    rig = rig_create("divide_latency=20 disambiguation=store-sets violation_penalty=10");
    add_op(&rig, OP_DIVIDE, 1, 1, 0);
    add_store(&rig, 1, 0, DATA, 4);
    add_load(&rig, 3, 0, DATA + 8, 4);
    add_load(&rig, 3, 0, DATA + 4, 4);
    rig_run(&rig);
    EXPECT_CYCLES(issued, 3, 23, 3, 3);
    rig_set(&rig, "word_violations=on");
    rig_run(&rig);
    EXPECT_CYCLES(issued, 3, 23, 3, 34);
    cr_expect_eq(rig_stat(&rig, "core.order_violations"), 1);
    cr_expect_eq(rig_stat(&rig, "core.forwarded_loads"), 0);
}

Test(ordering, a_missing_store_holds_its_entry_unless_there_is_a_buffer) {
    rig = rig_create("store_queue=1");
    add_store(&rig, 0, 0, MISSING, 8);
    add_store(&rig, 0, 0, DATA, 8);
    rig_run(&rig);
    EXPECT_CYCLES(dispatched, 2, 107);
    cr_expect_eq(rig.retired[1].charges[0].stall, STALL_STORE_BUFFER);
    rig_set(&rig, "store_buffer=1");
    rig_run(&rig);
    EXPECT_CYCLES(dispatched, 2, 8);
}

/* The store issues in 3, commits in 5, drains in 6 and leaves the queue in 9. */
Test(ordering, a_store_supplies_a_load_only_if_it_is_still_queued_when_that_issues) {
    rig = rig_create("multiply_latency=5");
    add_store(&rig, 0, 0, DATA, 8);
    add_op(&rig, OP_MULTIPLY, 1, 0, 0);
    add_load(&rig, 3, 1, DATA + 8, 8);
    add_load(&rig, 3, 1, DATA, 8);
    rig_run(&rig);
    EXPECT_CYCLES(completed, 4, 8, 12, 10);
    EXPECT_STAT("core.forwarded_loads", 1);
    rerun("multiply_latency=6");
    EXPECT_CYCLES(completed, 4, 9, 13, 13);
    EXPECT_STAT("core.forwarded_loads", 0);
    rerun("multiply_latency=5 load_ports=1");
    EXPECT_CYCLES(completed, 4, 8, 12, 13);
    EXPECT_STAT("core.forwarded_loads", 0);
}

Test(ordering, a_load_that_waits_for_a_write_frees_its_issue_queue_entry_on_time) {
    rig = rig_create("issue_queue=2 divide_latency=20");
    add_store(&rig, 0, 0, DATA, 4);
    add_op(&rig, OP_DIVIDE, 1, 0, 0);
    add_op(&rig, OP_ALU, 1, 1, 0);
    add_load(&rig, 3, 0, DATA, 8); /* it issues when the store is written, in 9 */
    add_independent(OP_ALU, 1);
    rig_run(&rig);
    EXPECT_CYCLES(dispatched, 2, 2, 3, 3, 9);
}

Test(ordering, a_split_store_shows_its_address_before_it_has_its_data) {
    rig = rig_create("divide_latency=20 disambiguation=conservative splitting=fused split_stores=on");
    add_op(&rig, OP_DIVIDE, 1, 0, 0);
    add_store(&rig, 0, 1, DATA, 8);
    add_load(&rig, 3, 0, DATA + 8, 8);
    add_load(&rig, 3, 0, DATA, 8);
    rig_run(&rig);
    EXPECT_CYCLES(issued, 3, 3, 4, 24);
    rerun("split_stores=off");
    EXPECT_CYCLES(issued, 3, 23, 24, 24);
}

Test(ordering, a_load_that_waits_only_for_data_is_no_violation) {
    rig = rig_create("divide_latency=20 disambiguation=store-sets splitting=fused split_stores=on");
    add_op(&rig, OP_DIVIDE, 1, 0, 0);
    add_store(&rig, 0, 1, DATA, 8);
    add_load(&rig, 3, 0, DATA, 8);
    rig_run(&rig);
    EXPECT_CYCLES(issued, 3, 3, 24);
    rerun("split_stores=off");
    EXPECT_CYCLES(issued, 3, 23, 23 + 1 + 12);
}

Test(ordering, a_load_leaves_its_store_set_when_its_patience_ends) {
    rig = rig_create("divide_latency=20 disambiguation=store-sets violation_penalty=10 store_set_patience=2");
    add_late_store_and_load(DATA);
    for (unsigned i = 0; i < 3; i++)
        add_late_store_and_load(DATA + 8);
    rig_run(&rig);
    EXPECT_CYCLES(issued, 3, 23, 34, 34, 54, 55, 54, 74, 75, 74, 94, 36);
    EXPECT_STAT("core.needless_waits", 2);
    /* Each of the two commits four cycles after its store, which leaves 15 slots empty. The run ends in slot 386. */
    cr_expect_float_eq(rig_stat(&rig, "cpi.store_sets"), 2 * 15 / 386.0 * 96 / 12, 1e-9);
    rerun("store_set_patience=0");
    cr_expect_eq(rig.retired[11].issued, 95);
    EXPECT_STAT("core.needless_waits", 3);
    rerun("disambiguation=oracle");
    EXPECT_STAT("cpi.store_sets", 0);
}

Test(ordering, a_wait_that_was_needed_renews_the_patience) {
    rig = rig_create("divide_latency=20 disambiguation=store-sets violation_penalty=10 store_set_patience=2");
    for (unsigned i = 0; i < 7; i++)
        add_late_store_and_load(i % 2 ? DATA + 8 : DATA);
    rig_run(&rig);
    EXPECT_STAT("core.order_violations", 1);
    EXPECT_STAT("core.needless_waits", 3);
}
