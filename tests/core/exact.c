/* One behaviour a test, to the cycle. Every expected cycle is worked out by hand from the latencies in rig.h. */
#include "core/exact.h"

TestSuite(core, .fini = free_rig);

static void add_misses(unsigned count) {
    for (unsigned i = 0; i < count; i++)
        add_load(&rig, 9, 0, MISSING + 64 * i, 8);
}

Test(core, dependents_issue_one_latency_apart) {
    rig = rig_create("multiply_latency=3 fp_add_latency=5");
    add_op(&rig, OP_ALU, 1, 0, 0);
    add_op(&rig, OP_MULTIPLY, 1, 1, 0);
    add_op(&rig, OP_FP_ADD, FIRST_FP, 1, 0);
    add_op(&rig, OP_ALU, 1, FIRST_FP, 1);
    rig_run(&rig);
    EXPECT_CYCLES(issued, 3, 4, 7, 12);
    EXPECT_CYCLES(committed, 5, 8, 13, 14);
    cr_expect_eq(rig_stat(&rig, "core.cycles"), 14);
}

Test(core, each_stage_keeps_to_its_width) {
    rig = rig_create("fetch_width=4 dispatch_width=3 issue_width=2 commit_width=1");
    add_independent(OP_ALU, 5);
    rig_run(&rig);
    EXPECT_CYCLES(fetched, 0, 0, 0, 0, 1);
    EXPECT_CYCLES(dispatched, 2, 2, 2, 3, 3);
    EXPECT_CYCLES(issued, 3, 3, 4, 4, 5);
    EXPECT_CYCLES(committed, 5, 6, 7, 8, 9);
}

Test(core, a_divide_holds_its_unit) {
    rig = rig_create("multipliers=1 divide_latency=10");
    add_independent(OP_DIVIDE, 2);
    add_independent(OP_MULTIPLY, 1);
    rig_run(&rig);
    EXPECT_CYCLES(issued, 3, 13, 23);
    rig_set(&rig, "pipelined_divide=on");
    rig_run(&rig);
    EXPECT_CYCLES(issued, 3, 4, 5);
}

Test(core, a_chain_may_run_past_the_booking_ring) {
    rig = rig_create("divide_latency=200");
    for (unsigned i = 0; i < 12; i++)
        add_op(&rig, OP_DIVIDE, 1, 1, 0);
    rig_run(&rig);
    for (unsigned i = 0; i < 12; i++)
        cr_expect_eq(rig.retired[i].issued, 3 + 200 * i);
}

Test(core, a_load_takes_the_latency_of_its_level) {
    rig = rig_create("");
    add_load(&rig, 1, 0, DATA, 8);
    add_load(&rig, 1, 1, MISSING, 8);
    add_load(&rig, 1, 1, DATA + 60, 8); /* over two lines, the second a cycle later */
    rig_run(&rig);
    EXPECT_CYCLES(completed, 7, 108, 113);
    cr_expect_float_eq(rig_stat(&rig, "cpi.dram") * 3, 101, 1);
}

Test(core, misses_overlap_up_to_the_mshrs) {
    rig = rig_create("load_ports=4");
    rig.mshrs = 2;
    add_misses(4);
    rig_run(&rig);
    EXPECT_CYCLES(completed, 104, 104, 204, 204);
}

Test(core, a_full_window_stops_dispatch_until_a_commit) {
    static const char *const limits[] = {"rob=2", "load_queue=2", "int_registers=5 architectural_registers=3"};
    for (size_t limit = 0; limit < COUNT_OF(limits); limit++) {
        free_rig();
        rig = rig_create(limits[limit]);
        add_misses(3);
        rig_run(&rig);
        EXPECT_CYCLES(dispatched, 2, 2, 106);
    }
}

Test(core, a_full_issue_queue_stops_dispatch_until_an_issue) {
    rig = rig_create("issue_queue=2");
    add_load(&rig, 1, 0, MISSING, 8);
    add_op(&rig, OP_ALU, 3, 1, 0);
    add_op(&rig, OP_ALU, 4, 1, 0);
    add_independent(OP_ALU, 1);
    rig_run(&rig);
    EXPECT_CYCLES(dispatched, 2, 2, 3, 104);
    rig_set(&rig, "loads_hold_issue_queue=on");
    rig_run(&rig);
    EXPECT_CYCLES(dispatched, 2, 2, 104, 104);
}

Test(core, a_misprediction_stops_fetch_until_the_branch_resolves) {
    rig = rig_create("mispredict_penalty=5");
    add_load(&rig, 1, 0, MISSING, 8);
    add_branch(&rig, 1, CODE + 0x100);
    add_independent(OP_ALU, 1);
    rig_run(&rig);
    EXPECT_CYCLES(fetched, 0, 0, 110);
    cr_expect_eq(rig_stat(&rig, "branch.mispredictions"), 1);
    cr_expect_eq(rig.retired[2].charges[0].stall, STALL_BRANCH);
    cr_expect_eq(rig.retired[2].charges[0].slots, (115 - 106) * 4 - 1);
}

Test(core, a_wrong_path_reads_the_next_line_early) {
    rig = rig_create("wrong_path_fetch=on redirect_line_latency=4");
    rig.pc = MISSING - 4;
    add_branch(&rig, 0, MISSING + 8);
    add_independent(OP_ALU, 1);
    rig_run(&rig);
    cr_expect_eq(rig.fetch_requests.count, 2);
    EXPECT_CYCLES(dispatched, 2, 4 + 2 + 4 + MISS_CYCLES + 1); /* the mock cache does not merge the two */
}

Test(core, registers_hold_committed_values_once_they_are_named) {
    rig = rig_create("int_registers=8 architectural_registers=0");
    add_misses(7);
    add_load(&rig, 9, 0, MISSING, 8);
    rig_run(&rig);
    EXPECT_CYCLES(dispatched, 2, 2, 2, 2, 3, 3, 3, 106);
}

Test(core, decode_repairs_an_unknown_jump) {
    rig = rig_create("decode_redirect_penalty=3");
    add_branch(&rig, 0, CODE + 0x100)->code.branch = BRANCH_JUMP;
    add_independent(OP_ALU, 1);
    rig_run(&rig);
    EXPECT_CYCLES(fetched, 0, 4);
}

Test(core, fetch_stays_within_a_block) {
    rig = rig_create("fetch_block=8");
    rig.pc += 2;
    add_independent(OP_ALU, 4);
    rig_run(&rig);
    EXPECT_CYCLES(fetched, 0, 1, 1, 2);
}

static void add_three_missing_lines(void) {
    for (unsigned line = 0; line < 3; line++) {
        rig.pc = MISSING + 64 * line;
        add_independent(OP_ALU, 1);
    }
}

Test(core, instruction_misses_overlap_only_if_allowed) {
    rig = rig_create("");
    add_three_missing_lines();
    rig_run(&rig);
    EXPECT_CYCLES(dispatched, 101, 201, 301);
    rig_set(&rig, "fetch_misses=2");
    rig_run(&rig);
    EXPECT_CYCLES(dispatched, 101, 101, 201);
}

Test(core, fetch_directed_prefetch_asks_for_the_lines_ahead) {
    rig = rig_create("fetch_prefetch=8");
    add_three_missing_lines();
    rig_run(&rig);
    cr_expect_eq(rig.fetch_requests.count, 3 + 2);
}

Test(core, decoded_instructions_skip_the_instruction_cache) {
    rig = rig_create("decoded_cache_sets=1 decoded_cache_ways=3");
    add_three_missing_lines();
    add_three_missing_lines();
    rig_run(&rig);
    cr_expect_eq(rig.fetch_requests.count, 3);
    rig_set(&rig, "decoded_cache_ways=2");
    rig_run(&rig);
    cr_expect_eq(rig.fetch_requests.count, 6);
}

Test(core, a_fence_waits_for_stores_and_holds_back_only_memory) {
    rig = rig_create("fence_latency=4");
    add_store(&rig, 0, 0, MISSING, 8);
    add_op(&rig, OP_FENCE, 0, 0, 0);
    add_independent(OP_ALU, 1);
    add_load(&rig, 1, 0, DATA, 8);
    rig_run(&rig);
    EXPECT_CYCLES(issued, 3, 107, 107, 111);
}

Test(core, a_system_call_runs_alone) {
    rig = rig_create("syscall_latency=30");
    add_independent(OP_ALU, 1);
    add_op(&rig, OP_SYSCALL, 1, 0, 0);
    add_independent(OP_ALU, 1);
    rig_run(&rig);
    EXPECT_CYCLES(dispatched, 2, 5, 36);
}

Test(core, a_load_need_not_wait_for_the_data_operand) {
    rig = rig_create("divide_latency=20 splitting=fused");
    add_op(&rig, OP_DIVIDE, 1, 0, 0);
    with_source(add_load(&rig, 1, 3, DATA, 8), 1)->code.op = OP_ALU;
    rig_run(&rig);
    EXPECT_CYCLES(completed, 23, 24);
}

Test(core, the_stack_engine_frees_pushes_from_each_other) {
    rig = rig_create("");
    rig.isa = ISA_X86_64;
    for (unsigned i = 0; i < 2; i++)
        with_step(add_store(&rig, STACK_POINTER, 3, DATA - 8 * i, 8));
    rig_run(&rig);
    EXPECT_CYCLES(issued, 3, 3);
    rig_set(&rig, "stack_engine=off");
    rig_run(&rig);
    EXPECT_CYCLES(issued, 3, 4);
}

Test(core, an_in_order_core_stalls_on_use_and_without_forwarding) {
    rig = rig_create("kind=in-order fetch_width=1 dispatch_width=1 issue_width=1 commit_width=1");
    add_load(&rig, 1, 0, MISSING, 8);
    add_op(&rig, OP_ALU, 3, 0, 0);
    add_op(&rig, OP_ALU, 4, 1, 0);
    add_op(&rig, OP_ALU, 5, 0, 0);
    add_op(&rig, OP_ALU, 6, 5, 0);
    rig_run(&rig);
    EXPECT_CYCLES(issued, 3, 4, 104, 105, 106);
    rig_set(&rig, "bypass_latency=2");
    rig_run(&rig);
    EXPECT_CYCLES(issued, 3, 4, 106, 107, 110);
}

Test(core, a_blocking_core_pays_for_each_word_and_each_access) {
    rig = rig_create("kind=blocking fetch_block=4");
    add_op(&rig, OP_DIVIDE, 1, 0, 0);
    add_load(&rig, 1, 0, DATA, 8);
    add_store(&rig, 0, 0, MISSING, 8);
    rig.pc += 2;
    add_independent(OP_ALU, 1);
    rig_run(&rig);
    EXPECT_CYCLES(committed, 1, 5, 106, 108);
}
