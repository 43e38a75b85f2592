#include "base/random.h"
#include "branch/bench.h"

#include <criterion/criterion.h>
#include <string.h>

#define RIGHT(...) cr_assert_eq(bench_branch(&bench, __VA_ARGS__), PREDICTION_RIGHT)
#define REPAIRED(...) cr_assert_eq(bench_branch(&bench, __VA_ARGS__), PREDICTION_FIXED_AT_DECODE)
#define WRONG(...) cr_assert_eq(bench_branch(&bench, __VA_ARGS__), PREDICTION_WRONG)

static struct bench bench;

static void finish(void) {
    bench_destroy(&bench);
}

TestSuite(targets, .fini = finish);

Test(targets, the_btb_replaces_its_least_recent_entry) {
    bench = bench_create("bimodal", "btb_entries=2 btb_ways=2");
    REPAIRED(BRANCH_JUMP, 0x100, 0x900);
    REPAIRED(BRANCH_JUMP, 0x200, 0x900);
    RIGHT(BRANCH_JUMP, 0x100, 0x900);
    RIGHT(BRANCH_CONDITIONAL, 0x400, 0); /* takes no entry */
    REPAIRED(BRANCH_JUMP, 0x300, 0x900);
    RIGHT(BRANCH_JUMP, 0x100, 0x900);
    REPAIRED(BRANCH_JUMP, 0x200, 0x900);
    cr_assert_eq(counter_named(bench.simulation, "prediction.btb_misses"), 4);
    cr_assert_eq(counter_named(bench.simulation, "prediction.decode_repairs"), 4);
}

Test(targets, short_tags_alias) {
    bench = bench_create("bimodal", "btb_entries=16 btb_ways=1 btb_tag_bits=3");
    REPAIRED(BRANCH_JUMP, 0x10, 0x900);
    RIGHT(BRANCH_JUMP, 0x110, 0x900); /* 1 ignored bit, 4 of index, 3 of tag */
    REPAIRED(BRANCH_JUMP, 0x90, 0x900);
}

Test(targets, a_neighbour_lends_its_kind_until_a_taken_branch_replaces_it) {
    bench = bench_create("bimodal", "pc_shift=2");
    REPAIRED(BRANCH_JUMP, 0x102, 0x900);
    WRONG(BRANCH_CONDITIONAL, 0x100, 0);
    RIGHT(BRANCH_JUMP, 0x102, 0x900);
}

/* Leaves a branch at 0x100 that is predicted taken and has no BTB entry. */
static void lose_a_taken_branch(const char *settings) {
    bench = bench_create("bimodal", settings);
    for (int i = 0; i < 3; i++)
        bench_misses(&bench, 0x100, true);
    bench_branch(&bench, BRANCH_JUMP, 0x200, 0x900);
}

Test(targets, decode_follows_the_predicted_direction) {
    lose_a_taken_branch("btb_entries=1 btb_ways=1");
    WRONG(BRANCH_CONDITIONAL, 0x100, 0);
    REPAIRED(BRANCH_CONDITIONAL, 0x100, 0x140);
}

Test(targets, without_repair_a_btb_miss_falls_through) {
    lose_a_taken_branch("btb_entries=1 btb_ways=1 decode_repairs=unconditional");
    RIGHT(BRANCH_CONDITIONAL, 0x100, 0);
    WRONG(BRANCH_CONDITIONAL, 0x100, 0x140);
    REPAIRED(BRANCH_JUMP, 0x200, 0x900);
}

Test(targets, decode_may_repair_nothing) {
    bench = bench_create("bimodal", "decode_repairs=none");
    WRONG(BRANCH_CALL, 0x200, 0x900);
}

Test(targets, a_return_needs_the_btb_unless_it_is_predecoded) {
    bench = bench_create("bimodal", "");
    REPAIRED(BRANCH_CALL, 0x100, 0x900);
    WRONG(BRANCH_RETURN, 0x900, 0x104);
    REPAIRED(BRANCH_CALL, 0x200, 0x900);
    RIGHT(BRANCH_RETURN, 0x900, 0x204);
    bench_destroy(&bench);
    bench = bench_create("bimodal", "kind_from=predecode");
    REPAIRED(BRANCH_CALL, 0x100, 0x900);
    RIGHT(BRANCH_RETURN, 0x900, 0x104);
}

static uint64_t wrong_returns(const char *settings, uint64_t step) {
    bench_destroy(&bench);
    bench = bench_create("bimodal", settings);
    for (uint64_t depth = 0; depth < 7; depth++)
        bench_branch(&bench, BRANCH_CALL, 0x100 + depth * step, 0x900);
    for (uint64_t depth = 7; depth-- > 0;)
        bench_branch(&bench, BRANCH_RETURN, 0x900, 0x104 + depth * step);
    return counter_named(bench.simulation, "prediction.return_errors");
}

Test(targets, the_return_stack_overflows) {
    cr_assert_eq(wrong_returns("kind_from=predecode return_stack=7", 16), 0);
    cr_assert_eq(wrong_returns("kind_from=predecode return_stack=4", 16), 3);
    cr_assert_eq(wrong_returns("kind_from=predecode return_stack=0", 16), 7);
    /* Stale entries are right in a recursion from one place. */
    cr_assert_eq(wrong_returns("kind_from=predecode return_stack=4", 0), 0);
    cr_assert_eq(wrong_returns("kind_from=predecode return_stack=4 return_stack_wraps=off", 0), 3);
}

Test(targets, call_lengths_are_learnt) {
    bench = bench_create("bimodal", "kind_from=predecode");
    const struct instruction call = {.pc = 0x100, .branch = BRANCH_CALL};
    branch_unit_predict(bench.unit, call.pc, call.length, call.branch, true, 0x900);
    WRONG(BRANCH_RETURN, 0x900, 0x105);
    branch_unit_predict(bench.unit, call.pc, call.length, call.branch, true, 0x900);
    WRONG(BRANCH_RETURN, 0x900, 0x7000); /* a long jump teaches nothing */
    branch_unit_predict(bench.unit, call.pc, call.length, call.branch, true, 0x900);
    RIGHT(BRANCH_RETURN, 0x900, 0x105);
}

/* An indirect jump that alternates between two targets, perhaps after a branch that tells which. */
static int wrong_dispatches(const char *settings, bool hinted) {
    bench_destroy(&bench);
    bench = bench_create("bimodal", settings);
    int wrong = 0;
    for (int i = 0; i < 200; i++) {
        bench_misses(&bench, 0x100, hinted && i % 2);
        enum prediction verdict = bench_branch(&bench, BRANCH_INDIRECT_JUMP, 0x200, i % 2 ? 0x910 : 0x920);
        wrong += i >= 100 && verdict == PREDICTION_WRONG;
    }
    return wrong;
}

Test(targets, indirect_targets_follow_history_or_path) {
    cr_assert_eq(wrong_dispatches("indirect_entries=0", true), 100);
    cr_assert_eq(wrong_dispatches("indirect_path=0 indirect_history=0", true), 100);
    cr_assert_eq(wrong_dispatches("indirect_path=0 indirect_history=1", true), 0);
    cr_assert_eq(wrong_dispatches("indirect_path=0 indirect_history=8", false), 100);
    cr_assert_eq(wrong_dispatches("indirect_path=1 indirect_history=0", false), 0);
}

/* An interpreter with one dispatch jump and four handlers runs a loop of 60 random opcodes. Returns the mistakes of
 * the last 10 trips. */
static int wrong_opcodes(const char *settings) {
    bench_destroy(&bench);
    bench = bench_create("bimodal", settings);
    int wrong = 0;
    for (int trip = 0; trip < 40; trip++) {
        for (int opcode = 0; opcode < 60; opcode++) {
            uint64_t handler = 0x1000 + mix64(opcode) % 4 * 0x54;
            wrong += bench_branch(&bench, BRANCH_INDIRECT_JUMP, 0x200, handler) == PREDICTION_WRONG && trip >= 30;
            bench_branch(&bench, BRANCH_JUMP, handler + 16, 0x1f0);
        }
    }
    return wrong;
}

Test(targets, ittage_learns_an_interpreted_loop) {
    cr_assert_gt(wrong_opcodes(""), 200);
    cr_assert_eq(wrong_opcodes("indirect_predictor=ittage"), 0);
    cr_assert_eq(wrong_opcodes("indirect_predictor=ittage kind_from=predecode"), 0);
    cr_assert_gt(wrong_opcodes("indirect_predictor=ittage ittage_max_history=2"), 200);
    cr_assert_gt(wrong_opcodes("indirect_predictor=ittage ittage_index_bits=1"), 200);
}

/* An indirect call goes where a coin said, `distance` taken branches before. Returns its last 200 rounds' mistakes. */
static int wrong_echoes(int distance) {
    bench_destroy(&bench);
    bench = bench_create("bimodal", "indirect_predictor=ittage ittage_max_history=50");
    int wrong = 0;
    for (int round = 0; round < 600; round++) {
        uint64_t coin = mix64(round) % 2;
        bench_branch(&bench, BRANCH_JUMP, 0x100 + 8 * coin, 0x180);
        for (int i = 1; i < distance; i++) {
            bench_misses(&bench, 0x180, false);
            bench_misses(&bench, 0x184, true);
        }
        wrong += bench_branch(&bench, BRANCH_INDIRECT_CALL, 0x200, 0x900 + 64 * coin) && round >= 400;
    }
    return wrong;
}

Test(targets, ittage_sees_just_as_many_taken_branches_as_its_history_holds) {
    cr_assert_eq(wrong_echoes(50), 0);
    cr_assert_gt(wrong_echoes(51), 70);
}

Test(targets, ittage_leaves_steady_targets_to_the_btb) {
    bench = bench_create("bimodal", "indirect_predictor=ittage ittage_tables=1 ittage_index_bits=1 ittage_tag_bits=16 "
                                    "kind_from=predecode");
    for (uint64_t pc = 0x100; pc < 0x200; pc += 4)
        WRONG(BRANCH_INDIRECT_JUMP, pc, 16 * pc);
    for (uint64_t pc = 0x100; pc < 0x200; pc += 4)
        RIGHT(BRANCH_INDIRECT_JUMP, pc, 16 * pc);
}

Test(targets, the_perfect_predictor_knows_targets_too) {
    bench = bench_create("perfect", "");
    RIGHT(BRANCH_INDIRECT_JUMP, 0x100, 0x900);
    RIGHT(BRANCH_CONDITIONAL, 0x200, 0x900);
    RIGHT(BRANCH_RETURN, 0x300, 0x900);
}

Test(targets, bad_shapes_are_refused) {
    struct error error;
    struct branch_config config = bench_config("bimodal", "btb_entries=3000");
    cr_assert_not(branch_config_check(&config, "branch", &error));
    cr_assert(strstr(error.message, "branch.btb_entries is 3000") && strstr(error.message, "4096"));
    config = bench_config("bimodal", "ittage_min_history=9 ittage_max_history=8");
    cr_assert_not(branch_config_check(&config, "branch", &error));
    cr_assert(strstr(error.message, "branch.ittage_min_history exceeds"));
    config = bench_config("gshare", ".entries=3000");
    cr_assert_not(branch_config_check(&config, "branch", &error));
    cr_assert(strstr(error.message, "power of two"));
}
