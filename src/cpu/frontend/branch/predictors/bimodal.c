/* A table of saturating counters indexed by the branch's address (Smith, ISCA 1981). */
#include "cpu/frontend/branch/predictors/parts.h"

enum { ENTRIES, COUNTER_BITS, PC_SHIFT, ALL_BRANCHES };

static const struct strata_setting settings[] = {
    [ENTRIES] = {"entries", 16384, 1, 1 << 26, "counters", "Table size; an address is taken modulo this"},
    [COUNTER_BITS] = SETTING_COUNTER_BITS,
    [PC_SHIFT] = SETTING_PC_SHIFT,
    [ALL_BRANCHES] = SETTING_ALL_BRANCHES,
    {0},
};

struct bimodal {
    uint64_t entries, reciprocal; /* so that a look-up does not divide */
    uint64_t index;               /* of the latest prediction */
    int most;
    uint8_t pc_shift, half;
    bool all_branches;
    uint8_t counters[];
};

static const char *plan(const struct strata_context *context, struct strata_sizes *sizes) {
    sizes->state = sizeof(struct bimodal) + context->settings[ENTRIES];
    return NULL;
}

static void init(const struct strata_context *context) {
    const uint64_t *setting = context->settings;
    *(struct bimodal *)context->state = (struct bimodal){
        .entries = setting[ENTRIES],
        .reciprocal = UINT64_MAX / setting[ENTRIES],
        .pc_shift = setting[PC_SHIFT],
        .most = (int)low_mask(setting[COUNTER_BITS]),
        .half = 1U << (setting[COUNTER_BITS] - 1),
        .all_branches = setting[ALL_BRANCHES],
    };
}

static inline uint64_t index_of(const struct bimodal *state, uint64_t pc) {
    uint64_t address = pc >> state->pc_shift;
    uint64_t quotient = (unsigned __int128)address * state->reciprocal >> 64; /* exact, or seldom one too low */
    uint64_t rest = address - quotient * state->entries;
    return LIKELY(rest < state->entries) ? rest : rest % state->entries;
}

static bool predict(const struct strata_context *context, uint64_t pc) {
    struct bimodal *state = context->state;
    state->index = index_of(state, pc);
    return state->counters[state->index] >= state->half;
}

static void update(const struct strata_context *context, const struct strata_branch *branch) {
    struct bimodal *state = context->state;
    if (is_conditional(branch))
        counter_step(&state->counters[state->index], branch->taken, state->most);
    else if (state->all_branches)
        counter_step(&state->counters[index_of(state, branch->pc)], branch->taken, state->most);
}

const struct strata_predictor predictor_bimodal = {
    .policy = {STRATA_PLUGIN_VERSION, STRATA_PREDICTOR, "bimodal", "A counter for each branch address", settings,
               .plan = plan, .init = init},
    .predict = predict,
    .update = update,
};
