/* The hashed perceptron (Tarjan and Skadron, TACO 2005) with O-GEHL's geometric history lengths and adaptive threshold
 * (Seznec, ISCA 2005). Each table gives a weight; their sum is the prediction. Table 0 sees no history. */
#include "cpu/frontend/branch/predictors/parts.h"

#include <stdlib.h>

enum { TABLES, INDEX_BITS, MIN_HISTORY, MAX_HISTORY, WEIGHT_BITS, PC_SHIFT, ALL_BRANCHES };
enum { MAX_TABLES = 32, FIRST_THRESHOLD = 10, THRESHOLD_PATIENCE = 18 };

static const struct strata_setting settings[] = {
    [TABLES] = {"tables", 16, 2, MAX_TABLES, "tables", "Tables of weights, the first of which holds biases"},
    [INDEX_BITS] = {"index_bits", 12, 1, 22, "bits", "Each table has 2 to this power of weights"},
    [MIN_HISTORY] = {"min_history", 3, 1, LONG_HISTORY_MAX, "branches", "History of the second table"},
    [MAX_HISTORY] = {"max_history", 232, 1, LONG_HISTORY_MAX, "branches", "History of the last table"},
    [WEIGHT_BITS] = {"weight_bits", 8, 2, 8, "bits", "Width of each signed weight"},
    [PC_SHIFT] = SETTING_PC_SHIFT,
    [ALL_BRANCHES] = SETTING_ALL_BRANCHES,
    {0},
};

struct perceptron {
    uint32_t folded[MAX_TABLES], lengths[MAX_TABLES], leaving_bits[MAX_TABLES];
    int sum; /* of the latest prediction */
    int threshold, threshold_votes;
    struct long_history history;
    int8_t weights[];
};

static const char *plan(const struct strata_context *context, struct strata_sizes *sizes) {
    if (context->settings[MIN_HISTORY] > context->settings[MAX_HISTORY])
        return "its min_history must not exceed its max_history";
    sizes->state = sizeof(struct perceptron) + (context->settings[TABLES] << context->settings[INDEX_BITS]);
    return NULL;
}

static void init(const struct strata_context *context) {
    struct perceptron *state = context->state;
    const uint64_t *setting = context->settings;
    state->threshold = FIRST_THRESHOLD;
    for (unsigned table = 1; table < setting[TABLES]; table++) {
        state->lengths[table] =
            geometric_length(setting[MIN_HISTORY], setting[MAX_HISTORY], table - 1, setting[TABLES] - 1);
        state->leaving_bits[table] = 1U << state->lengths[table] % setting[INDEX_BITS];
    }
}

static uint32_t address_index(const struct strata_context *context, uint64_t pc) {
    return pc >> context->settings[PC_SHIFT] & low_mask(context->settings[INDEX_BITS]);
}

static bool predict(const struct strata_context *context, uint64_t pc) {
    struct perceptron *state = context->state;
    unsigned tables = context->settings[TABLES], bits = context->settings[INDEX_BITS],
             index = address_index(context, pc);
    int sum = 0;
    for (unsigned table = 0; table < tables; table++)
        sum += state->weights[table << bits | (index ^ state->folded[table])];
    state->sum = sum;
    return sum > 0;
}

/* Balances training on mistakes against training on weak sums. */
static void adapt_threshold(struct perceptron *state, bool wrong) {
    state->threshold_votes += wrong ? 1 : -1;
    if (abs(state->threshold_votes) >= THRESHOLD_PATIENCE) {
        state->threshold += wrong ? 1 : -1;
        state->threshold_votes = 0;
    }
}

static void update(const struct strata_context *context, const struct strata_branch *branch) {
    struct perceptron *state = context->state;
    if (!is_conditional(branch)) {
        if (!context->settings[ALL_BRANCHES])
            return;
        predict(context, branch->pc);
    }
    unsigned tables = context->settings[TABLES], bits = context->settings[INDEX_BITS];
    bool taken = branch->taken, wrong = (state->sum > 0) != taken;
    if (wrong || abs(state->sum) < state->threshold) {
        unsigned index = address_index(context, branch->pc), weight_bits = context->settings[WEIGHT_BITS];
        for (unsigned table = 0; table < tables; table++)
            signed_step(&state->weights[table << bits | (index ^ state->folded[table])], taken, weight_bits);
        adapt_threshold(state, wrong);
    }
    long_history_push(&state->history, taken);
    for (unsigned table = 1; table < tables; table++) {
        uint32_t leaving = long_history_at(&state->history, state->lengths[table]) * state->leaving_bits[table];
        state->folded[table] = fold_step(state->folded[table], bits, taken, leaving);
    }
}

const struct strata_predictor predictor_hashed_perceptron = {
    .policy = {STRATA_PLUGIN_VERSION, STRATA_PREDICTOR, "hashed-perceptron",
               "Sums weights chosen by histories of many lengths", settings, .plan = plan, .init = init},
    .predict = predict,
    .update = update,
};
