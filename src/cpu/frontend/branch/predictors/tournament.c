/* The Alpha 21264's predictor (Kessler, IEEE Micro 1999): a local and a global predictor, and a chooser that learns
 * which to trust when they differ. Jumps, calls and returns count as taken in the global half. Histories are up to
 * date at once, as repaired speculative ones are; counters may learn some branches later, as at commit. */
#include "cpu/frontend/branch/predictors/parts.h"

enum { LOCAL_HISTORIES, LOCAL_BITS, GLOBAL_BITS, COUNTER_BITS, PC_SHIFT };

static const struct strata_setting settings[] = {
    [LOCAL_HISTORIES] = {"local_histories", 2048, 1, 1 << 22, "histories", "Local histories; a power of two"},
    [LOCAL_BITS] = {"local_bits", 11, 1, 24, "bits", "Length of a local history, which selects a local counter"},
    [GLOBAL_BITS] = {"global_bits", 13, 1, 24, "bits",
                     "Length of the global history, which selects a global counter and a chooser"},
    [COUNTER_BITS] = SETTING_COUNTER_BITS,
    [PC_SHIFT] = SETTING_PC_SHIFT,
    {0},
};

struct global_entry {
    uint8_t counter;
    uint8_t chooser; /* high picks the global counter */
};

/* The local histories are followed by the global entries, then the local counters. */
struct tournament {
    uint64_t globals_offset, locals_offset; /* from the start of the state */
    uint32_t slot_mask, local_mask, global_mask;
    uint32_t global_history;
    uint32_t slot; /* the local history of the latest prediction */
    uint8_t pc_shift, most, half;
    uint32_t local_histories[];
};

static size_t globals_offset(const uint64_t *setting) {
    return sizeof(struct tournament) + setting[LOCAL_HISTORIES] * sizeof(uint32_t);
}

static size_t locals_offset(const uint64_t *setting) {
    return globals_offset(setting) + (sizeof(struct global_entry) << setting[GLOBAL_BITS]);
}

static const char *plan(const struct strata_context *context, struct strata_sizes *sizes) {
    if (!is_power_of_two(context->settings[LOCAL_HISTORIES]))
        return "its local_histories must be a power of two";
    sizes->state = locals_offset(context->settings) + ((size_t)1 << context->settings[LOCAL_BITS]);
    return NULL;
}

static void init(const struct strata_context *context) {
    const uint64_t *setting = context->settings;
    *(struct tournament *)context->state = (struct tournament){
        .globals_offset = globals_offset(setting),
        .locals_offset = locals_offset(setting),
        .slot_mask = setting[LOCAL_HISTORIES] - 1,
        .local_mask = low_mask(setting[LOCAL_BITS]),
        .global_mask = low_mask(setting[GLOBAL_BITS]),
        .pc_shift = setting[PC_SHIFT],
        .most = low_mask(setting[COUNTER_BITS]),
        .half = 1U << (setting[COUNTER_BITS] - 1),
    };
}

static struct global_entry *global_entry(struct tournament *state) {
    return (struct global_entry *)((uint8_t *)state + state->globals_offset) + state->global_history;
}

static uint8_t *local_counter(struct tournament *state) {
    return (uint8_t *)state + state->locals_offset + state->local_histories[state->slot];
}

static bool predict(const struct strata_context *context, uint64_t pc) {
    struct tournament *state = context->state;
    state->slot = pc >> state->pc_shift & state->slot_mask;
    struct global_entry global = *global_entry(state);
    uint8_t local = *local_counter(state);
    return (global.chooser >= state->half ? global.counter : local) >= state->half;
}

static void update(const struct strata_context *context, const struct strata_branch *branch) {
    struct tournament *state = context->state;
    struct global_entry *global = global_entry(state);
    bool taken = branch->taken;
    int most = state->most;
    state->global_history = (2 * state->global_history + taken) & state->global_mask;
    if (is_conditional(branch)) {
        uint8_t *local = local_counter(state);
        uint32_t *history = &state->local_histories[state->slot];
        *history = (2 * *history + taken) & state->local_mask;
        if ((global->counter ^ *local) >= state->half)
            counter_step(&global->chooser, (global->counter >= state->half) == taken, most);
        counter_step(local, taken, most);
    }
    counter_step(&global->counter, taken, most);
}

const struct strata_predictor predictor_tournament = {
    .policy = {STRATA_PLUGIN_VERSION, STRATA_PREDICTOR, "tournament", "Chooses between local and global history",
               settings, .plan = plan, .init = init},
    .predict = predict,
    .update = update,
};
