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
    uint32_t global_history;
    uint32_t local_histories[];
};

static const char *plan(const struct strata_context *context, struct strata_sizes *sizes) {
    const uint64_t *setting = context->settings;
    if (!is_power_of_two(setting[LOCAL_HISTORIES]))
        return "its local_histories must be a power of two";
    sizes->state = sizeof(struct tournament) + setting[LOCAL_HISTORIES] * sizeof(uint32_t) +
                   (sizeof(struct global_entry) << setting[GLOBAL_BITS]) + ((size_t)1 << setting[LOCAL_BITS]);
    return NULL;
}

struct selection {
    uint32_t *local_history;
    uint8_t *local;
    struct global_entry *global;
};

static ALWAYS_INLINE struct selection select_counters(const struct strata_context *context, uint64_t pc) {
    const uint64_t *setting = context->settings;
    struct tournament *state = context->state;
    struct global_entry *globals = (struct global_entry *)&state->local_histories[setting[LOCAL_HISTORIES]];
    uint8_t *locals = (uint8_t *)&globals[(size_t)1 << setting[GLOBAL_BITS]];
    uint32_t *history = &state->local_histories[pc >> setting[PC_SHIFT] & (setting[LOCAL_HISTORIES] - 1)];
    return (struct selection){history, &locals[*history], &globals[state->global_history]};
}

static bool predict(const struct strata_context *context, uint64_t pc) {
    struct selection selected = select_counters(context, pc);
    unsigned bits = context->settings[COUNTER_BITS];
    uint8_t global = selected.global->counter, local = *selected.local;
    return counter_is_high(counter_is_high(selected.global->chooser, bits) ? global : local, bits);
}

static uint32_t extend(uint32_t history, bool taken, unsigned length) {
    return (history << 1 | taken) & ((1U << length) - 1);
}

static void update(const struct strata_context *context, const struct strata_branch *branch) {
    struct tournament *state = context->state;
    struct selection selected = select_counters(context, branch->pc);
    unsigned bits = context->settings[COUNTER_BITS];
    bool taken = branch->taken;
    if (is_conditional(branch)) {
        bool global = counter_is_high(selected.global->counter, bits);
        if (global != counter_is_high(*selected.local, bits))
            counter_step(&selected.global->chooser, global == taken, bits);
        counter_step(selected.local, taken, bits);
        *selected.local_history = extend(*selected.local_history, taken, context->settings[LOCAL_BITS]);
    }
    counter_step(&selected.global->counter, taken, bits);
    state->global_history = extend(state->global_history, taken, context->settings[GLOBAL_BITS]);
}

const struct strata_predictor predictor_tournament = {
    .policy = {STRATA_PLUGIN_VERSION, STRATA_PREDICTOR, "tournament", "Chooses between local and global history",
               settings, .plan = plan},
    .predict = predict,
    .update = update,
};
