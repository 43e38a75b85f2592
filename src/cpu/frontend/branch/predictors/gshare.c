/* Saturating counters indexed by the exclusive or of the address and the global history (McFarling, WRL TN-36). */
#include "cpu/frontend/branch/predictors/parts.h"

enum { ENTRIES, HISTORY, COUNTER_BITS, THRESHOLD, PC_SHIFT, PC_SLICES, ALL_BRANCHES };

static const struct strata_setting settings[] = {
    [ENTRIES] = {"entries", 16384, 2, 1 << 26, "counters", "Table size; a power of two"},
    [HISTORY] = {"history", 14, 0, 64, "branches", "Outcomes in the global history, folded to the index's width"},
    [COUNTER_BITS] = SETTING_COUNTER_BITS,
    [THRESHOLD] = {"threshold", 0, 0, 255, "", "The least count that predicts taken; 0 for half the range"},
    [PC_SHIFT] = SETTING_PC_SHIFT,
    [PC_SLICES] = {"pc_slices", 1, 1, 3, "slices", "Index-wide slices of the address that enter the index"},
    [ALL_BRANCHES] = SETTING_ALL_BRANCHES,
    {0},
};

struct gshare {
    uint64_t history, history_mask;
    uint64_t slice_masks[2]; /* all ones for each upper slice of the address that is used */
    uint32_t index_bits, threshold, most;
    uint32_t index; /* of the latest prediction */
    uint8_t counters[];
};

static const char *plan(const struct strata_context *context, struct strata_sizes *sizes) {
    if (!is_power_of_two(context->settings[ENTRIES]))
        return "its entries must be a power of two";
    if (context->settings[THRESHOLD] >> context->settings[COUNTER_BITS])
        return "no counter can reach its threshold; lower that, or raise counter_bits";
    sizes->state = sizeof(struct gshare) + context->settings[ENTRIES];
    return NULL;
}

static void init(const struct strata_context *context) {
    struct gshare *state = context->state;
    const uint64_t *setting = context->settings;
    state->history_mask = low_mask(setting[HISTORY]);
    state->index_bits = log2_floor(setting[ENTRIES]);
    state->threshold = setting[THRESHOLD] ? setting[THRESHOLD] : 1U << (setting[COUNTER_BITS] - 1);
    state->most = low_mask(setting[COUNTER_BITS]);
    for (unsigned slice = 1; slice < setting[PC_SLICES]; slice++)
        state->slice_masks[slice - 1] = UINT64_MAX;
}

static bool predict(const struct strata_context *context, uint64_t pc) {
    struct gshare *state = context->state;
    unsigned bits = state->index_bits;
    pc >>= context->settings[PC_SHIFT];
    pc ^= (pc >> bits & state->slice_masks[0]) ^ (pc >> 2 * bits & state->slice_masks[1]);
    state->index = (pc & low_mask(bits)) ^ fold_bits(state->history, bits);
    return state->counters[state->index] >= state->threshold;
}

static void update(const struct strata_context *context, const struct strata_branch *branch) {
    struct gshare *state = context->state;
    if (!is_conditional(branch)) {
        if (!context->settings[ALL_BRANCHES])
            return;
        predict(context, branch->pc);
    }
    counter_step(&state->counters[state->index], branch->taken, state->most);
    state->history = (state->history << 1 | branch->taken) & state->history_mask;
}

const struct strata_predictor predictor_gshare = {
    .policy = {STRATA_PLUGIN_VERSION, STRATA_PREDICTOR, "gshare", "Counters indexed by address and global history",
               settings, .plan = plan, .init = init},
    .predict = predict,
    .update = update,
};
