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
    uint64_t reciprocal; /* of the table's size, so that a look-up does not divide */
    uint8_t counters[];
};

static const char *plan(const struct strata_context *context, struct strata_sizes *sizes) {
    sizes->state = sizeof(struct bimodal) + context->settings[ENTRIES];
    return NULL;
}

static void init(const struct strata_context *context) {
    ((struct bimodal *)context->state)->reciprocal = UINT64_MAX / context->settings[ENTRIES];
}

static uint8_t *counter_of(const struct strata_context *context, uint64_t pc) {
    struct bimodal *state = context->state;
    uint64_t entries = context->settings[ENTRIES], address = pc >> context->settings[PC_SHIFT];
    uint64_t quotient = (unsigned __int128)address * state->reciprocal >> 64; /* exact, or one too low */
    uint64_t rest = address - quotient * entries;
    return &state->counters[rest >= entries ? rest - entries : rest];
}

static bool predict(const struct strata_context *context, uint64_t pc) {
    return counter_is_high(*counter_of(context, pc), context->settings[COUNTER_BITS]);
}

static void update(const struct strata_context *context, const struct strata_branch *branch) {
    if (context->settings[ALL_BRANCHES] || is_conditional(branch))
        counter_step(counter_of(context, branch->pc), branch->taken, context->settings[COUNTER_BITS]);
}

const struct strata_predictor predictor_bimodal = {
    .policy = {STRATA_PLUGIN_VERSION, STRATA_PREDICTOR, "bimodal", "A counter for each branch address", settings,
               .plan = plan, .init = init},
    .predict = predict,
    .update = update,
};
