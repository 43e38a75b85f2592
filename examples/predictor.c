/* A branch predictor as a plugin: each branch will do what it did last time.
 *
 *     cc -shared -fPIC $(pkg-config --cflags strata) predictor.c -o predictor.so
 *     strata run -s branch.predictor=./predictor.so -s branch.predictor.entries=1K TRACE */
#include <strata/plugin.h>

enum { ENTRIES };
enum { FLIPS };

static const struct strata_setting settings[] = {
    [ENTRIES] = {"entries", 4093, 1, 1 << 24, "entries", "Outcomes remembered"},
    {0},
};

static const struct strata_counter counters[] = {
    [FLIPS] = {"flips", "branches", "Times that an entry changed its mind"},
    {0},
};

static const char *plan(const struct strata_context *context, struct strata_sizes *sizes) {
    sizes->state = context->settings[ENTRIES] * sizeof(bool);
    return NULL;
}

static bool *last_outcome(const struct strata_context *context, uint64_t pc) {
    return (bool *)context->state + pc % context->settings[ENTRIES];
}

static bool predict(const struct strata_context *context, uint64_t pc) {
    return *last_outcome(context, pc);
}

static void update(const struct strata_context *context, const struct strata_branch *branch) {
    if (branch->kind != STRATA_CONDITIONAL)
        return;
    bool *outcome = last_outcome(context, branch->pc);
    context->counters[FLIPS] += *outcome != branch->taken;
    *outcome = branch->taken;
}

static const struct strata_predictor last_time = {
    .policy = {.version = STRATA_PLUGIN_VERSION,
               .kind = STRATA_PREDICTOR,
               .name = "last_time",
               .summary = "Predict each branch's last outcome",
               .settings = settings,
               .counters = counters,
               .plan = plan},
    .predict = predict,
    .update = update,
};

STRATA_PLUGIN(last_time);
