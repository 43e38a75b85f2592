/* The hashed perceptron (Tarjan and Skadron, TACO 2005) with O-GEHL's geometric history lengths and adaptive threshold
 * (Seznec, ISCA 2005). Each table gives a weight; their sum is the prediction. Table 0 sees no history. */
#include "cpu/frontend/branch/history.h"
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

/* A table's index is the address, with the outcome of age N added by exclusive or into bit N % index_bits. So that
 * no table has a folded history to keep up, the running hash leaves each outcome in the bit where it entered, and the
 * place of entry moves down. A look-up rotates the difference of two hashes to bring the newest outcome to bit 0. The
 * hash is stored twice side by side, so that a shift rotates it. */
struct perceptron {
    uint32_t tables, index_bits, pc_shift;
    uint32_t newest_bit; /* of the running hash */
    uint64_t index_mask;
    int most_weight;
    bool all_branches;
    int sum; /* of the latest prediction */
    struct adaptive_threshold threshold;
    uint32_t lengths[MAX_TABLES];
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
    state->tables = setting[TABLES];
    state->index_bits = setting[INDEX_BITS];
    state->index_mask = low_mask(setting[INDEX_BITS]);
    state->pc_shift = setting[PC_SHIFT];
    state->most_weight = (int)low_mask(setting[WEIGHT_BITS] - 1);
    state->all_branches = setting[ALL_BRANCHES];
    state->threshold.value = FIRST_THRESHOLD;
    long_history_init(&state->history, setting[MAX_HISTORY]);
    for (unsigned table = 1; table < state->tables; table++)
        state->lengths[table] =
            geometric_length(setting[MIN_HISTORY], setting[MAX_HISTORY], table - 1, state->tables - 1);
}

/* What the indices of all tables are made from. */
struct selector {
    const uint64_t *hashes;
    uint64_t key, mask;
    unsigned rotation;
};

static ALWAYS_INLINE struct selector selector_of(const struct perceptron *state, uint64_t pc) {
    const uint64_t *hashes = long_history_hashes(&state->history);
    return (struct selector){hashes, pc >> state->pc_shift ^ *hashes >> state->newest_bit, state->index_mask,
                             state->newest_bit};
}

static ALWAYS_INLINE uint64_t index_of(struct selector selector, uint32_t length) {
    return (selector.key ^ selector.hashes[length] >> selector.rotation) & selector.mask;
}

static bool predict(const struct strata_context *context, uint64_t pc) {
    struct perceptron *state = context->state;
    struct selector selector = selector_of(state, pc);
    const int8_t *weights = state->weights;
    int sum = 0;
#pragma GCC unroll 4
    for (size_t table = 0, tables = state->tables; table < tables; table++, weights += selector.mask + 1)
        sum += weights[index_of(selector, state->lengths[table])];
    state->sum = sum;
    return sum > 0;
}

static NEVER_INLINE void train(struct perceptron *state, uint64_t pc, bool taken) {
    struct selector selector = selector_of(state, pc);
    int8_t *weights = state->weights;
    int most = state->most_weight;
    for (size_t table = 0, tables = state->tables; table < tables; table++, weights += selector.mask + 1)
        signed_step(&weights[index_of(selector, state->lengths[table])], taken, most);
    threshold_adapt(&state->threshold, (state->sum > 0) != taken, THRESHOLD_PATIENCE);
}

static NEVER_INLINE void learn(struct perceptron *state, uint64_t pc, bool taken) {
    if ((state->sum > 0) != taken || abs(state->sum) < state->threshold.value)
        train(state, pc, taken);
    state->newest_bit = (state->newest_bit ? state->newest_bit : state->index_bits) - 1;
    uint64_t twice = -(uint64_t)taken & (state->index_mask + 2);
    long_history_push(&state->history, long_history_latest(&state->history) ^ twice << state->newest_bit);
}

static void update(const struct strata_context *context, const struct strata_branch *branch) {
    struct perceptron *state = context->state;
    if (!is_conditional(branch)) {
        if (!state->all_branches)
            return;
        predict(context, branch->pc);
    }
    learn(state, branch->pc, branch->taken);
}

const struct strata_predictor predictor_hashed_perceptron = {
    .policy = {STRATA_PLUGIN_VERSION, STRATA_PREDICTOR, "hashed-perceptron",
               "Sums weights chosen by histories of many lengths", settings, .plan = plan, .init = init},
    .predict = predict,
    .update = update,
};
