/* The core beside the oracle, on seeded random programs and cores. `--verbose` shows the figures. */
#include "core/oracle.h"
#include "core/programs.h"

#include <criterion/criterion.h>
#include <math.h>

enum { LENGTH = 2500, USUAL = WITH_LOOPS | WITH_COMPOUNDS };

struct trial {
    unsigned features;
    const char *settings; /* on top of those that ship */
    const char *cache;
    enum { AUTOMATIC_PORTS, OVERLAPPING_PORTS, OCCUPIED_PORTS } ports;
    double mean, worst; /* the bars, in percent of cycles; 0.1 and 0.5 if they are left out */
};

static struct rig trial_rig(const struct trial *trial, uint64_t seed) {
    struct rig rig = random_core(&seed);
    rig_set(&rig, "splitting=fused split_stores=on disambiguation=store-sets");
    rig_set(&rig, trial->settings ? trial->settings : "");
    rig.cache = trial->cache;
    add_random_program(&rig, &seed, trial->features, LENGTH);
    if (trial->ports != AUTOMATIC_PORTS)
        add_random_port_table(&rig, &seed, trial->ports == OCCUPIED_PORTS);
    return rig;
}

static void expect_agreement(struct trial trial) {
    uint64_t runs = random_run_count(30);
    double sum = 0, worst = 0, forwarded = 0, violations = 0;
    struct oracle_result total = {0};
    for (uint64_t seed = 1; seed <= runs; seed++) {
        struct rig rig = trial_rig(&trial, seed);
        rig_run(&rig);
        struct oracle_result result = oracle_run(&rig);
        double difference = 100 * fabs(rig_stat(&rig, "core.cycles") / (double)result.cycles - 1);
        sum += difference;
        worst = fmax(worst, difference);
        cr_expect_eq(rig_stat(&rig, "core.slots"), (double)result.slots);
        forwarded += rig_stat(&rig, "core.forwarded_loads");
        violations += rig_stat(&rig, "core.order_violations");
        total.forwarded_loads += result.forwarded_loads;
        total.violations += result.violations;
        rig_free(&rig);
    }
    cr_log_info("%s: mean %.3f%%, worst %.2f%%", criterion_current_test->name, sum / (double)runs, worst);
    cr_expect_leq(sum / (double)runs, trial.mean ? trial.mean : 0.1);
    cr_expect_leq(worst, trial.worst ? trial.worst : 0.5);
    cr_expect(forwarded > 0 && fabs(forwarded / (double)total.forwarded_loads - 1) < 0.03);
    cr_expect_leq(fabs(violations - (double)total.violations), 0.1 * violations);
    cr_expect(violations > 0 || trial.settings);
}

Test(oracle, agrees_on_the_path_that_ships) {
    expect_agreement((struct trial){.features = USUAL});
}

Test(oracle, agrees_on_whole_instructions_and_conservative_loads) {
    expect_agreement((struct trial){
        USUAL, .settings = "splitting=none fusion=none move_elimination=off disambiguation=conservative"});
}

Test(oracle, agrees_on_micro_ops_that_stay_apart_and_ordered_stores) {
    expect_agreement((struct trial){USUAL, .settings = "splitting=apart split_stores=off ordered_stores=on"});
}

Test(oracle, agrees_on_ports_that_overlap) {
    expect_agreement((struct trial){USUAL, .ports = OVERLAPPING_PORTS});
}

Test(oracle, agrees_with_misses_and_divides) {
    expect_agreement((struct trial){WITH_MISSES | WITH_DIVIDES, .settings = "disambiguation=oracle"});
}

Test(oracle, agrees_above_a_real_cache) {
    expect_agreement((struct trial){USUAL, .settings = "disambiguation=oracle", .cache = "size=16384 mshrs=3"});
}

/* Each of the rest meets one of the core's approximations in a loop, where the same error comes again and again. */

/* A booking is never taken back, so a micro-op that is timed late can find its port taken by a younger one. */
Test(oracle, is_close_on_loops_that_miss) {
    expect_agreement((struct trial){USUAL | WITH_MISSES, .settings = "disambiguation=oracle", .worst = 2});
}

/* A violation that comes to light behind a miss does not replay what has already been dispatched. */
Test(oracle, is_close_on_violations_behind_misses) {
    expect_agreement((struct trial){USUAL | WITH_MISSES, .mean = 0.2, .worst = 5});
}

Test(oracle, is_close_on_violations_behind_a_real_cache) {
    expect_agreement(
        (struct trial){USUAL, .cache = "size=4096 ways=4", .ports = OVERLAPPING_PORTS, .mean = 0.4, .worst = 5});
}

/* A hit is decided early, and holds its line until its time. */
Test(oracle, is_close_above_a_real_cache_that_evicts) {
    expect_agreement(
        (struct trial){USUAL, .settings = "disambiguation=oracle", .cache = "size=4096 ways=4", .worst = 2});
}

/* A long micro-op does not start if it would run into an older one's booking; the oracle lets it delay the older. */
Test(oracle, is_close_on_ports_that_are_kept_for_several_cycles) {
    expect_agreement((struct trial){USUAL, .ports = OCCUPIED_PORTS, .mean = 0.4, .worst = 3});
}
