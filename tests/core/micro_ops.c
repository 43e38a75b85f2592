/* What instructions are decoded into. Cycles are worked out by hand, as in exact.c. */
#include "core/exact.h"

TestSuite(micro_ops, .fini = free_rig);

Test(micro_ops, a_compare_fuses_with_the_branch_on_its_flags) {
    rig = rig_create("dispatch_width=1");
    add_op(&rig, OP_ALU, FLAGS, 1, 3);
    add_branch(&rig, FLAGS, 0);
    add_independent(OP_ALU, 1);
    rig_run(&rig);
    EXPECT_CYCLES(committed, 4, 5, 6);
    EXPECT_STAT("core.slots", 2);
    EXPECT_STAT("core.instructions", 3);
    rerun("fusion=none");
    EXPECT_CYCLES(committed, 5, 6, 7);
}

Test(micro_ops, a_fused_branch_waits_for_the_compare_s_sources_and_gives_its_result) {
    rig = rig_create("multiply_latency=3");
    add_op(&rig, OP_MULTIPLY, 1, 0, 0);
    with_destination(add_op(&rig, OP_ALU, 3, 1, 0), FLAGS);
    add_branch(&rig, FLAGS, 0);
    add_op(&rig, OP_ALU, 4, 3, 0);
    rig_run(&rig);
    cr_expect_eq(rig.retired[2].issued, 6);
    cr_expect_eq(rig.retired[3].issued, 7);
}

Test(micro_ops, only_a_simple_neighbour_fuses_with_a_branch) {
    rig = rig_create("");
    add_op(&rig, OP_ALU, FLAGS, 1, 0);
    add_independent(OP_ALU, 1);
    add_branch(&rig, FLAGS, 0);
    add_op(&rig, OP_MULTIPLY, FLAGS, 1, 0);
    add_branch(&rig, FLAGS, 0);
    add_op(&rig, OP_ALU, 1, 1, 0);
    add_branch(&rig, 1, 0);
    rig_run(&rig);
    EXPECT_STAT("core.slots", 7);
}

Test(micro_ops, two_operations_that_build_one_value_fuse) {
    rig = rig_create("fusion=pairs");
    add_op(&rig, OP_ALU, 1, 0, 0);
    add_op(&rig, OP_ALU, 1, 1, 0);
    add_op(&rig, OP_ALU, 1, 1, 0); /* a pair takes no third */
    add_op(&rig, OP_ALU, 3, 1, 0); /* and both of these two results live on */
    rig_run(&rig);
    EXPECT_CYCLES(completed, 3, 4, 5, 6);
    EXPECT_STAT("core.slots", 3);
    rerun("fusion=branches");
    EXPECT_CYCLES(completed, 4, 5, 6, 7);
}

Test(micro_ops, an_eliminated_move_takes_a_slot_but_no_port_and_no_time) {
    rig = rig_create("multiply_latency=3 alus=1");
    add_op(&rig, OP_MULTIPLY, 1, 0, 0);
    add_op(&rig, OP_ALU, 3, 1, 0)->code.flags = INSTRUCTION_COPIES;
    add_op(&rig, OP_ALU, 4, 3, 0)->code.flags = INSTRUCTION_COPIES;
    add_op(&rig, OP_ALU, 5, 4, 0);
    rig_run(&rig);
    EXPECT_CYCLES(completed, 6, 6, 6, 7);
    EXPECT_STAT("core.slots", 4);
    rerun("move_elimination=off");
    EXPECT_CYCLES(completed, 6, 7, 8, 9);
}

Test(micro_ops, a_read_modify_write_takes_one_slot_or_three) {
    rig = rig_create("splitting=fused");
    add_store(&rig, 0, 1, DATA, 8)->code.op = OP_ALU;
    rig.steps[0].code.operands[0].kind = ACCESS_MODIFY;
    rig_run(&rig);
    EXPECT_CYCLES(completed, 3 + 4 + 1 + 1);
    EXPECT_STAT("core.slots", 1);
    rerun("splitting=apart");
    EXPECT_STAT("core.slots", 3);
}

Test(micro_ops, a_stepped_base_does_not_wait_for_the_load_and_a_loaded_one_does) {
    rig = rig_create("splitting=fused");
    with_step(add_load(&rig, 1, 3, MISSING, 8));
    with_destination(add_load(&rig, 1, 3, MISSING + 64, 16), 3);
    add_load(&rig, 1, 3, DATA, 8);
    rig_run(&rig);
    EXPECT_CYCLES(issued, 3, 4, 105);
    rerun("splitting=none");
    EXPECT_CYCLES(issued, 3, 4, 105);
}

Test(micro_ops, a_stepped_base_does_not_wait_for_a_store_s_data) {
    rig = rig_create("divide_latency=20");
    add_op(&rig, OP_DIVIDE, 1, 0, 0);
    with_step(add_store(&rig, 3, 1, DATA, 8));
    add_load(&rig, 1, 3, DATA + 8, 8);
    rig_run(&rig);
    EXPECT_CYCLES(issued, 3, 23, 4);
}

Test(micro_ops, a_return_that_steps_the_stack_pointer_resolves_after_its_load) {
    rig = rig_create("stack_engine=off");
    struct step *step = with_step(add_load(&rig, 0, STACK_POINTER, MISSING, 8));
    step->code.branch = BRANCH_RETURN;
    step->taken = true;
    rig.pc = CODE + 0x100;
    add_independent(OP_ALU, 1);
    rig_run(&rig);
    EXPECT_CYCLES(fetched, 0, 104 + 1 + 2);
    rerun("splitting=fused");
    EXPECT_CYCLES(fetched, 0, 104 + 1 + 2);
}

/* `rep movsq`, and the iteration that finds its count at zero. */
static void add_string_move(uint64_t from, unsigned iterations) {
    for (unsigned i = 0; i <= iterations; i++) {
        rig.pc = CODE;
        struct step *step = with_step(add_op(&rig, OP_MOVE, 0, 7, 0));
        step->code.flags = INSTRUCTION_REPEATS;
        step->code.address_source_count = 1;
        if (i < iterations)
            with_operand(with_operand(step, ACCESS_LOAD, from + 8 * i, 8), ACCESS_STORE, from + 4096 + 8 * i, 8);
    }
}

Test(micro_ops, a_string_move_pays_its_start_and_then_moves_wide_pieces) {
    rig = rig_create("string_width=32 string_latency=12");
    add_string_move(DATA, 16);
    rig_run(&rig);
    /* It starts in 3 and dispatch goes on in 15. Four loads and four stores issue in 16 and 17, and the last load has
     * its data in 21. */
    EXPECT_STAT("core.cycles", 22);
    EXPECT_STAT("core.slots", 4);
    EXPECT_STAT("core.instructions", 17);
    EXPECT_STAT("core.loads", 16);
    rerun("string_latency=30");
    EXPECT_STAT("core.cycles", 40);
}

Test(micro_ops, a_string_move_makes_one_access_for_each_piece_that_it_touches) {
    rig = rig_create("string_width=32");
    add_string_move(MISSING + 24, 16);
    rig_run(&rig);
    cr_expect_eq(rig.data_requests.count, 2 * 5);
    rerun("string_width=0");
    cr_expect_eq(rig.data_requests.count, 2 * 16);
}

static void add_hint(enum access_kind kind, uint64_t address) {
    add_load(&rig, 0, 0, address, 1)->code.operands[0].kind = kind;
}

Test(micro_ops, nothing_waits_for_a_software_prefetch_and_it_takes_no_page_fault) {
    rig = rig_create("");
    add_hint(ACCESS_PREFETCH, MISSING);
    add_hint(ACCESS_PREFETCH, 4ULL * MISSING);
    rig_run(&rig);
    EXPECT_CYCLES(committed, 5, 5);
    EXPECT_STAT("core.loads", 0);
    cr_assert_eq(rig.data_requests.count, 1);
    cr_expect_eq(rig.data_requests.items[0].when, 3 * CYCLE);
    cr_expect_eq(rig.data_requests.items[0].packet.cause, CAUSE_PREFETCH);
}

Test(micro_ops, a_software_prefetch_turns_a_miss_into_a_hit) {
    rig = rig_create("divide_latency=200");
    rig.cache = "latency=4";
    add_hint(ACCESS_PREFETCH, DATA);
    add_op(&rig, OP_DIVIDE, 1, 0, 0);
    add_load(&rig, 1, 1, DATA + 8, 8);
    rig_run(&rig);
    EXPECT_CYCLES(completed, 4, 203, 203 + 4 + 1);
    EXPECT_STAT("l1d.prefetches_timely", 1);
    EXPECT_STAT("l1d.misses", 0);
}

Test(micro_ops, hints_do_not_keep_issue_queue_entries) {
    rig = rig_create("issue_queue=1 loads_hold_issue_queue=on load_ports=1");
    add_hint(ACCESS_CLEAN, MISSING);
    add_hint(ACCESS_INVALIDATE, MISSING);
    add_hint(ACCESS_PREFETCH, MISSING);
    add_independent(OP_ALU, 1);
    rig_run(&rig);
    EXPECT_CYCLES(issued, 3, 4, 5, 7);
}
