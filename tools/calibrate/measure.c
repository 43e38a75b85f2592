/* Each round runs every probe briefly, so that a spell of noise falls on all of them alike and spoils none for good. */
#include "calibrate/calibrate.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

enum { SCOUTING_ROUNDS = 16 };
enum { MOST_SLOWDOWN = 3 }; /* how much longer than its processor time a pass may take on a busy computer */

static double seconds_on(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* `usual` stands in where the machine has no such part. */
static uint64_t guess_at(const struct draft *draft, const char *key, uint64_t unit, uint64_t usual) {
    uint64_t number = draft_number(draft, key);
    return max_u64((number ? number : usual) / unit, LEAST_GUESS);
}

static struct guess guess_from(const struct draft *draft) {
    return (struct guess){.page = draft_number(draft, "mmu.page_size"),
                          .l1_lines = guess_at(draft, "l1d.size", LOOP_LINE, 32 << 10),
                          .l2_lines = guess_at(draft, "l2.size", LOOP_LINE, 1 << 20),
                          .llc_lines = guess_at(draft, "llc.size", LOOP_LINE, 8 << 20),
                          .dtlb_entries = guess_at(draft, "dtlb.entries", 1, 64),
                          .stlb_entries = guess_at(draft, "stlb.entries", 1, 2048)};
}

static void scout(struct survey *survey) {
    struct guess guess = survey_scout(survey);
    while (survey->watch.subject->noisy && ++survey->watch.round < SCOUTING_ROUNDS)
        guess = survey_scout(survey);
    survey->guess = guess;
}

static void measure_all(const struct calibration *calibration, struct survey *survey, double *values) {
    for (size_t i = 0; i < FIGURE_COUNT && !*calibration->interrupted; i++)
        values[i] = figures[i].measure(survey, figures[i].variant);
}

static void run_pass(const struct calibration *calibration, struct survey *survey, double seconds, double *values) {
    double work_ends = seconds_on(CLOCK_THREAD_CPUTIME_ID) + seconds;
    double patience_ends = seconds_on(CLOCK_MONOTONIC) + seconds * MOST_SLOWDOWN;
    do {
        survey->watch.round++;
        measure_all(calibration, survey, values);
    } while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < work_ends && seconds_on(CLOCK_MONOTONIC) < patience_ends &&
             !*calibration->interrupted);
}

/* The nearest pass is often the very one that gave the figure, so it takes the second nearest to confirm it. */
static double doubt_of(double value, double passes[PASS_COUNT][FIGURE_COUNT], size_t figure) {
    double nearest = INFINITY, second = INFINITY;
    for (unsigned pass = 0; pass < PASS_COUNT; pass++) {
        double distance = isnan(passes[pass][figure]) ? INFINITY : fabs(passes[pass][figure] / value - 1);
        second = fmin(second, fmax(nearest, distance));
        nearest = fmin(nearest, distance);
    }
    return second;
}

void calibration_measure(struct calibration *calibration, struct subject *subject, double seconds) {
    struct survey survey = {.watch.subject = subject, .guess = guess_from(&calibration->draft)};
    scout(&survey);
    calibration->guess = survey.guess;
    double passes[PASS_COUNT][FIGURE_COUNT] = {0}, values[FIGURE_COUNT] = {0};
    for (; subject->noisy && survey.watch.pass < PASS_COUNT; survey.watch.pass++)
        run_pass(calibration, &survey, seconds / PASS_COUNT, passes[survey.watch.pass]);
    survey.watch.pass = ALL_PASSES;
    measure_all(calibration, &survey, values);
    for (size_t i = 0; i < FIGURE_COUNT; i++)
        calibration->findings[i] =
            (struct finding){.measured = values[i], .doubt = subject->noisy ? doubt_of(values[i], passes, i) : 0};
    stopwatch_close(&survey.watch);
}
