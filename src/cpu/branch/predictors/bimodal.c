/* A table of saturating counters indexed by the branch's address (Smith, ISCA 1981). */
#include "cpu/branch/predictors/bimodal.h"

#include "cpu/branch/predictors/parts.h"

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

uint8_t *bimodal_counter(const struct strata_context *context, uint64_t pc) {
    struct bimodal *state = context->state;
    uint64_t entries = context->settings[ENTRIES], address = pc >> context->settings[PC_SHIFT];
    uint64_t quotient = (unsigned __int128)address * state->reciprocal >> 64; /* exact, or one too low */
    uint64_t rest = address - quotient * entries;
    return &state->counters[rest >= entries ? rest - entries : rest];
}

unsigned bimodal_counter_bits(const struct strata_context *context) {
    return (unsigned)context->settings[COUNTER_BITS];
}

bool bimodal_learns_from_all(const struct strata_context *context) {
    return context->settings[ALL_BRANCHES];
}

static bool predict(const struct strata_context *context, uint64_t pc) {
    return counter_is_high(*bimodal_counter(context, pc), bimodal_counter_bits(context));
}

static void update(const struct strata_context *context, const struct strata_branch *branch) {
    if (bimodal_learns_from_all(context) || is_conditional(branch))
        counter_step(bimodal_counter(context, branch->pc), branch->taken, bimodal_counter_bits(context));
}

const struct strata_predictor predictor_bimodal = {
    .policy = {STRATA_PLUGIN_VERSION, STRATA_PREDICTOR, "bimodal", "A counter for each branch address", settings,
               .plan = plan, .init = init},
    .predict = predict,
    .update = update,
};
