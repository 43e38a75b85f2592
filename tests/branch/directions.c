/* Each predictor against a plain model of its published description, or against what that description promises. */
#include "base/random.h"
#include "branch/bench.h"
#include "cpu/frontend/branch/tagged.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

enum { STEPS = 20000 };

static struct bench bench;
static uint64_t seed = 1;

static void start(const char *predictor, const char *settings) {
    bench_destroy(&bench);
    bench = bench_create(predictor, settings);
}

static void finish(void) {
    bench_destroy(&bench);
}

TestSuite(directions, .fini = finish);

struct outcome {
    uint64_t pc;
    bool taken;
};

/* Sixty branches: some biased, some periodic and some random. */
static struct outcome next_outcome(int step) {
    uint64_t branch = step % 7 ? (uint64_t)step % 60 : random_below(&seed, 60);
    bool taken = branch % 3 == 0 ? random_below(&seed, 10) : branch % 3 == 1 ? step / 60U % 3 : random_below(&seed, 2);
    return (struct outcome){0x55555000 + 6 * branch, taken};
}

static void saturate(int *counter, bool up, int least, int most) {
    if (up && *counter < most)
        ++*counter;
    if (!up && *counter > least)
        --*counter;
}

static void expect(struct outcome outcome, bool predicted, int step) {
    if (bench_misses(&bench, outcome.pc, outcome.taken) != (predicted != outcome.taken))
        cr_assert_fail("differs at step %d", step);
}

Test(directions, bimodal_equals_its_model) {
    start("bimodal", ".entries=37 .counter_bits=3");
    int counters[37] = {0};
    for (int step = 0; step < STEPS; step++) {
        struct outcome outcome = next_outcome(step);
        int *counter = &counters[outcome.pc / 2 % 37];
        expect(outcome, *counter >= 4, step);
        saturate(counter, outcome.taken, 0, 7);
    }
}

Test(directions, gshare_equals_its_model) {
    start("gshare", ".entries=256 .history=6");
    int counters[256] = {0}, history = 0;
    for (int step = 0; step < STEPS; step++) {
        struct outcome outcome = next_outcome(step);
        int *counter = &counters[(outcome.pc / 2 ^ history) % 256];
        expect(outcome, *counter >= 2, step);
        saturate(counter, outcome.taken, 0, 3);
        history = (2 * history + outcome.taken) % 64;
    }
}

Test(directions, tournament_equals_its_model) {
    start("tournament", ".local_histories=32 .local_bits=5 .global_bits=7");
    int histories[32] = {0}, local[32] = {0}, global[128] = {0}, chooser[128] = {0}, history = 0;
    for (int step = 0; step < STEPS; step++) {
        struct outcome outcome = next_outcome(step);
        int *own = &histories[outcome.pc / 2 % 32];
        bool by_local = local[*own] >= 2, by_global = global[history] >= 2;
        expect(outcome, chooser[history] >= 2 ? by_global : by_local, step);
        if (by_local != by_global)
            saturate(&chooser[history], by_global == outcome.taken, 0, 3);
        saturate(&local[*own], outcome.taken, 0, 3);
        saturate(&global[history], outcome.taken, 0, 3);
        *own = (2 * *own + outcome.taken) % 32;
        history = (2 * history + outcome.taken) % 128;
    }
}

Test(directions, hashed_perceptron_equals_its_model) {
    start("hashed-perceptron", ".tables=5 .index_bits=7 .min_history=2 .max_history=54 .weight_bits=4");
    static const unsigned lengths[5] = {0, 2, 6, 18, 54};
    int weights[5][128] = {0}, threshold = 10, votes = 0;
    uint64_t history = 0;
    for (int step = 0; step < STEPS; step++) {
        struct outcome outcome = next_outcome(step);
        int *chosen[5], sum = 0;
        for (int table = 0; table < 5; table++) {
            uint64_t index = outcome.pc / 2 % 128;
            for (unsigned age = 0; age < lengths[table]; age++)
                index ^= (history >> age & 1) << age % 7;
            chosen[table] = &weights[table][index];
            sum += *chosen[table];
        }
        expect(outcome, sum > 0, step);
        bool wrong = (sum > 0) != outcome.taken;
        if (wrong || abs(sum) < threshold) {
            for (int table = 0; table < 5; table++)
                saturate(chosen[table], outcome.taken, -8, 7);
            votes += wrong ? 1 : -1;
            threshold += votes / 18;
            votes %= 18;
        }
        history = history << 1 | outcome.taken;
    }
}

/* A branch repeats a random one that came `distance` branches before. Returns its misses in the last 200 rounds. */
static int misses_of_an_echo(const char *predictor, const char *settings, int distance) {
    start(predictor, settings);
    int misses = 0;
    for (int round = 0; round < 800; round++) {
        bool coin = random_below(&seed, 2);
        bench_misses(&bench, 0x100, coin);
        for (int i = 1; i < distance; i++)
            bench_misses(&bench, 0x202, true);
        misses += bench_misses(&bench, 0x304, coin) && round >= 600;
    }
    return misses;
}

Test(directions, a_correlation_is_found_just_as_far_as_the_history_reaches) {
    cr_assert_eq(misses_of_an_echo("gshare", "", 14), 0);
    cr_assert_gt(misses_of_an_echo("gshare", "", 15), 70);
    cr_assert_eq(misses_of_an_echo("hashed-perceptron", "", 150), 0);
    cr_assert_gt(misses_of_an_echo("hashed-perceptron", "", 240), 70);
    cr_assert_leq(misses_of_an_echo("tage", ".max_history=200", 200), 2);
    cr_assert_gt(misses_of_an_echo("tage", ".max_history=200", 201), 70);
}

Test(directions, tage_allocates_only_on_a_misprediction) {
    start("tage", ".loop=off .corrector=off");
    for (int i = 0; i < 100; i++)
        cr_assert_not(bench_misses(&bench, 0x100, true));
    cr_assert_eq(counter_named(bench.simulation, "predictor.allocations"), 0);
    cr_assert(bench_misses(&bench, 0x100, false));
    cr_assert_eq(counter_named(bench.simulation, "predictor.allocations"), 1);
}

static int misses_of_a_long_loop(const char *settings) {
    start("tage", settings);
    int misses = 0;
    for (int round = 0; round < 30; round++)
        for (int trip = 1; trip <= 1000; trip++)
            misses += bench_misses(&bench, 0x100, trip < 1000) && round >= 10;
    return misses;
}

Test(directions, the_loop_predictor_counts_past_the_longest_history) {
    cr_assert_geq(misses_of_a_long_loop(".loop=off"), 20);
    cr_assert_eq(misses_of_a_long_loop(""), 0);
    cr_assert_geq(counter_named(bench.simulation, "predictor.loop_overrides"), 20);
}

static int misses_of_a_biased_coin(const char *settings) {
    start("tage", settings);
    seed = 7;
    int misses = 0;
    for (int i = 0; i < 40000; i++)
        misses += bench_misses(&bench, 0x100, random_below(&seed, 4));
    return misses;
}

/* No predictor can miss less than the 10,000 times that the coin falls its rarer way. */
Test(directions, the_corrector_helps_a_branch_that_is_only_biased) {
    int without = misses_of_a_biased_coin(".corrector=off"), with = misses_of_a_biased_coin("");
    cr_assert(with > 9700 && with - 10000 < (without - 10000) / 2, "%d, %d without", with, without);
}

Test(directions, every_predictor_learns_a_steady_branch_at_the_ends_of_its_settings) {
    for (const struct strata_policy *const *policy = branch_predictors; *policy; policy++) {
        for (const struct strata_setting *row = (*policy)->settings; row && row->name; row++) {
            for (int end = 0; end < 2; end++) {
                char setting[64];
                snprintf(setting, sizeof setting, ".%s=%llu", row->name,
                         (unsigned long long)(end ? row->max : row->min));
                struct branch_config config = bench_config((*policy)->name, setting);
                struct error error;
                if ((end && row->max > LONG_HISTORY_MAX) || (end && strstr(row->name, "_bits") && row->max > 16) ||
                    !branch_config_check(&config, "branch", &error))
                    continue;
                start((*policy)->name, setting);
                for (int i = 0; i < 5000; i++)
                    bench_misses(&bench, 0x100, true);
                cr_assert_not(bench_misses(&bench, 0x100, true), "%s %s", (*policy)->name, setting);
            }
        }
    }
}
