/* Each count per unit is averaged over the windows, by weight. That misses what is rare and slow, such as page faults
 * and bursts of cold misses. But their signs are counted everywhere, so a regression corrects the average for how many
 * more or fewer of each the whole has than the windows had.
 *
 * The slopes come from the steps between neighbouring windows, in which the program's phases cancel. The regression
 * is Bayesian: where the windows saw little of a sign, its slope stays near a prior cost, and the interval widens. */
#include "run/estimate.h"

#include "base/memory.h"
#include "base/random.h"

#include <math.h>
#include <stdlib.h>

/* The cycles that one of each sign costs, before any window has been seen. */
static const struct prior {
    double cost, deviation;
    enum stall stall; /* that is charged with the cost */
} priors[SIGN_COUNT] = {
    [SIGN_PAGE_FAULTS] = {1, 0.25, STALL_TRANSLATION},
    [SIGN_SYSCALLS] = {1, 0.25, STALL_SERIALIZE},
    [SIGN_NEAR_CODE] = {.deviation = 15},
    [SIGN_FAR_CODE] = {.deviation = 250},
    [SIGN_NEAR_DATA] = {.deviation = 5},
    [SIGN_FAR_DATA] = {.deviation = 50},
};

/* A sign need not cost the same outside the windows as in them. This is the deviation, as a share of the cost. */
static const double DRIFT = 0.25;

/* The last contrasts are the doubts of the corrections: one for each sign's drift, and one for all the slopes. */
enum { PAIR_CONTRASTS = SAMPLE_CONTRASTS - SIGN_COUNT - 1, CYCLES = SIGN_COUNT };

/* The signs and then the cycles, each per unit. */
struct rates {
    double of[SIGN_COUNT + 1];
};

struct estimate {
    tick_t period;
    size_t windows, words;
    uint64_t units;
    double weight;
    struct rates sum, last;
    struct rates products[SIGN_COUNT + 1]; /* the sums of the products of their steps */
    struct rates contrasts[PAIR_CONTRASTS];
    struct word {
        double sum, last;
        double products[SIGN_COUNT];
    } * counts;
};

struct estimate *estimate_create(const struct counters *layout, tick_t period) {
    struct estimate *estimate = allocate(1, sizeof *estimate);
    estimate->period = period;
    estimate->words = layout->value_count;
    estimate->counts = allocate(estimate->words, sizeof *estimate->counts);
    return estimate;
}

void estimate_free(struct estimate *estimate) {
    free(estimate->counts);
    free(estimate);
}

static struct rates plus(struct rates sum, double factor, struct rates rates) {
    for (unsigned i = 0; i <= CYCLES; i++)
        sum.of[i] += factor * rates.of[i];
    return sum;
}

/* Over the signs alone. */
static double dot(const double *first, const double *second) {
    double sum = 0;
    for (unsigned sign = 0; sign < SIGN_COUNT; sign++)
        sum += first[sign] * second[sign];
    return sum;
}

static struct rates rates_of(struct signs signs, uint64_t cycles, uint64_t units) {
    struct rates rates = {.of[CYCLES] = (double)cycles / (double)units};
    for (unsigned sign = 0; sign < SIGN_COUNT; sign++)
        rates.of[sign] = (double)signs.of[sign] / (double)units;
    return rates;
}

static void add_counts(struct estimate *estimate, const struct counters *window, uint64_t units, double weight,
                       struct rates step) {
    for (size_t i = 0; i < estimate->words; i++) {
        struct word *word = &estimate->counts[i];
        if (!window->values[i] && word->last == 0)
            continue;
        double rate = (double)(int64_t)window->values[i] / (double)units;
        word->sum += weight * rate;
        for (unsigned sign = 0; sign < SIGN_COUNT; sign++)
            word->products[sign] += (rate - word->last) * step.of[sign];
        word->last = rate;
    }
}

/* Windows are taken in pairs, and the pairs' steps are added, with plus or minus as if at random, to the contrasts in
 * turn. The contrasts' squares then sum to an estimate of the variance. */
static void add_to_contrasts(struct estimate *estimate, struct rates step) {
    size_t pair = estimate->windows / 2;
    struct rates *contrast = &estimate->contrasts[pair % PAIR_CONTRASTS];
    if (estimate->windows % 2)
        *contrast = plus(*contrast, mix64(pair) & 1 ? 1 : -1, step);
}

void estimate_add(struct estimate *estimate, const struct counters *window, uint64_t units, double weight,
                  struct signs signs) {
    if (!units)
        return;
    struct rates rates = rates_of(signs, counters_cycles(window), units);
    struct rates step = plus(rates, -1, estimate->windows ? estimate->last : rates);
    add_counts(estimate, window, units, weight, step);
    for (unsigned i = 0; i <= CYCLES; i++)
        estimate->products[i] = plus(estimate->products[i], step.of[i], step);
    add_to_contrasts(estimate, step);
    estimate->sum = plus(estimate->sum, weight, rates);
    estimate->last = rates;
    estimate->weight += weight;
    estimate->units += units;
    estimate->windows++;
}

/* The regression. */

struct fit {
    double noise;                       /* the variance of a step that the signs leave */
    struct rates equations[SIGN_COUNT]; /* the normal equations, with the priors */
    struct rates slopes;
};

static double precision_of(const struct fit *fit, unsigned sign) {
    return fit->noise / (priors[sign].deviation * priors[sign].deviation);
}

/* Solves the equations for another right-hand side. They are positive definite, so there is no need to pivot. */
static struct rates solve(const struct fit *fit, struct rates right) {
    struct rates rows[SIGN_COUNT], solution = {0};
    for (unsigned row = 0; row < SIGN_COUNT; row++) {
        rows[row] = fit->equations[row];
        rows[row].of[CYCLES] = right.of[row];
    }
    for (unsigned pivot = 0; pivot < SIGN_COUNT; pivot++)
        for (unsigned row = 0; row < SIGN_COUNT; row++)
            if (row != pivot)
                rows[row] = plus(rows[row], -rows[row].of[pivot] / rows[pivot].of[pivot], rows[pivot]);
    for (unsigned row = 0; row < SIGN_COUNT; row++)
        solution.of[row] = rows[row].of[CYCLES] / rows[row].of[row];
    return solution;
}

/* The noise is what the priors' costs leave, which errs towards trusting the priors. */
static struct fit fit_slopes(const struct estimate *estimate) {
    struct rates costs = {0}, right = estimate->products[CYCLES];
    for (unsigned sign = 0; sign < SIGN_COUNT; sign++)
        costs.of[sign] = priors[sign].cost;
    double squares = right.of[CYCLES] - 2 * dot(costs.of, right.of);
    for (unsigned sign = 0; sign < SIGN_COUNT; sign++)
        squares += costs.of[sign] * dot(costs.of, estimate->products[sign].of);
    struct fit fit = {.noise = fmax(squares / (double)estimate->windows, 1e-6)};
    for (unsigned sign = 0; sign < SIGN_COUNT; sign++) {
        fit.equations[sign] = estimate->products[sign];
        fit.equations[sign].of[sign] += precision_of(&fit, sign);
        right.of[sign] += precision_of(&fit, sign) * costs.of[sign];
    }
    fit.slopes = solve(&fit, right);
    return fit;
}

static void describe_spread(const struct estimate *estimate, const struct fit *fit, struct rates missed, uint64_t units,
                            uint64_t cycles, struct sample_summary *sample) {
    double ipc = ratio((double)units, (double)cycles), *contrast = sample->contrasts;
    double scale = ipc * sqrt(1 - (double)estimate->units / (double)units) / (double)estimate->windows;
    for (const struct rates *pairs = estimate->contrasts; pairs < estimate->contrasts + PAIR_CONTRASTS; pairs++)
        *contrast++ = (pairs->of[CYCLES] - dot(fit->slopes.of, pairs->of)) * scale;
    for (unsigned sign = 0; sign < SIGN_COUNT; sign++)
        *contrast++ = DRIFT * fit->slopes.of[sign] * missed.of[sign] * ipc;
    *contrast = sqrt(fmax(fit->noise * dot(missed.of, solve(fit, missed).of), 0)) * ipc;
}

void estimate_whole(const struct estimate *estimate, uint64_t units, struct signs signs, struct counters *whole,
                    struct sample_summary *sample) {
    struct fit fit = fit_slopes(estimate);
    struct rates missed = plus(rates_of(signs, 0, units), -1 / estimate->weight, estimate->sum);
    struct rates leverage = solve(&fit, missed);
    double *rates = allocate(estimate->words, sizeof *rates);
    for (size_t i = 0; i < estimate->words; i++)
        rates[i] = estimate->counts[i].sum / estimate->weight + dot(leverage.of, estimate->counts[i].products);
    for (unsigned sign = 0; estimate->period && sign < SIGN_COUNT; sign++)
        counters_add_stall(whole, rates, priors[sign].stall,
                           leverage.of[sign] * precision_of(&fit, sign) * priors[sign].cost, estimate->period);
    for (size_t i = 0; i < estimate->words; i++)
        whole->values[i] += counters_round(rates[i] * (double)units);
    free(rates);
    *sample = (struct sample_summary){.windows = estimate->windows, .measured = estimate->units};
    describe_spread(estimate, &fit, missed, units, counters_cycles(whole), sample);
}
