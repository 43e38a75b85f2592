/* Port tables. Cycles are worked out by hand, as in exact.c. */
#include "core/exact.h"
#include "cpu/port_table.h"

#include <string.h>

TestSuite(ports, .fini = free_rig);

static bool build(const char *key, const char *row, struct port_table *table, struct error *error) {
    struct core_config config = {0};
    param_set_defaults(core_params, &config);
    return param_set(param_find(core_params, key), &config, key, row, error) &&
           port_table_build(table, &config, "core", error);
}

Test(ports, case_blanks_and_order_do_not_matter) {
    struct port_table plain, typed;
    struct error error;
    cr_assert(build("alu_uops", "p01a/3+p1", &plain, &error) && build("alu_uops", "PA10 / 3 + P1/1", &typed, &error));
    cr_expect_eq(typed.row_lengths[WORK_ALU], 2);
    cr_expect_eq(typed.demands[demand_of(WORK_ALU, 0)].occupancy, 3);
    cr_expect_arr_eq(plain.demands, typed.demands, sizeof plain.demands);
}

Test(ports, a_bad_row_is_refused_by_name) {
    static const char *const rows[] = {"015",  "p",     "p0/",   "p0/0", "p0/201",         "p0/18446744073709551617",
                                       "p0+",  "+p0",   "p0,p1", "p0 1", "p0+p0+p0+p0+p0", "2*p0",
                                       "p0-3", "p0/2/2"};
    struct port_table table;
    struct error error;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        cr_assert_not(build("divide_uops", rows[i], &table, &error), "%s", rows[i]);
        cr_expect(strstr(error.message, "core.divide_uops") && strstr(error.message, rows[i]), "%s", error.message);
    }
    cr_expect(build("divide_uops", "p0+p0+p0+p0/200", &table, &error));
    cr_expect_not(build("load_uops", "p0+p1", &table, &error));
}

Test(ports, too_many_overlapping_sets_are_refused) {
    rig = rig_create("alu_uops=p01+p02+p03+p04 multiply_uops=p05+p06");
    struct error error;
    cr_assert_not(core_config_check(&rig.config, "core", &error));
    cr_expect(strstr(error.message, "too many different sets of ports"), "%s", error.message);
}

Test(ports, an_operation_makes_way_for_one_that_has_no_choice) {
    rig = rig_create("alu_uops=p01 multiply_uops=p0 fp_add_uops=p1");
    add_independent(OP_ALU, 1);
    add_independent(OP_MULTIPLY, 1);
    add_independent(OP_FP_ADD, 1);
    add_independent(OP_ALU, 1);
    rig_run(&rig);
    EXPECT_CYCLES(issued, 3, 3, 4, 4);
    cr_expect_eq(rig.retired[2].charges[2].stall, STALL_UNITS);
}

Test(ports, overlapping_rows_share_the_union_of_their_ports) {
    rig = rig_create("alu_uops=p01 multiply_uops=p12");
    add_independent(OP_ALU, 2);
    add_independent(OP_MULTIPLY, 2);
    rig_run(&rig);
    EXPECT_CYCLES(issued, 3, 3, 3, 4);
    rerun("multiply_uops=p23");
    EXPECT_CYCLES(issued, 3, 3, 3, 3);
}

Test(ports, loads_and_stores_can_share_a_port) {
    rig = rig_create("load_uops=p23 store_uops=p3");
    add_store(&rig, 0, 0, DATA + 64, 8);
    for (unsigned i = 0; i < 3; i++)
        add_load(&rig, 1, 0, DATA, 8);
    rig_run(&rig);
    EXPECT_CYCLES(issued, 3, 3, 4, 4);
}

Test(ports, an_automatic_row_follows_the_one_that_it_shares_with) {
    rig = rig_create("alu_uops=p0");
    add_independent(OP_ALU, 1);
    add_branch(&rig, 0, 0);
    rig_run(&rig);
    EXPECT_CYCLES(issued, 3, 4);
    rerun("branch_uops=p6");
    EXPECT_CYCLES(issued, 3, 3);
}

Test(ports, occupancy_keeps_one_port_and_leaves_the_latency_alone) {
    rig = rig_create("alu_uops=p01 divide_uops=p0/5 divide_latency=14");
    add_independent(OP_DIVIDE, 2);
    add_independent(OP_ALU, 2);
    rig_run(&rig);
    EXPECT_CYCLES(issued, 3, 8, 3, 4);
    EXPECT_CYCLES(completed, 17, 22, 4, 5);
}

Test(ports, the_micro_ops_of_a_row_run_in_turn_and_each_takes_a_slot) {
    rig = rig_create("multiply_uops=p0+p1+p0 multiply_latency=5");
    add_independent(OP_MULTIPLY, 3);
    rig_run(&rig);
    EXPECT_CYCLES(issued, 3, 4, 7); /* the first two have p0 in 3 and 5, and in 4 and 6 */
    EXPECT_CYCLES(completed, 8, 9, 12);
    EXPECT_STAT("core.slots", 9);
}
