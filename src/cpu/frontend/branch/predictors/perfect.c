/* For limit studies. A predictor with no hooks tells the branch unit that every direction and target is right. */
#include <strata/plugin.h>

static const char *plan(const struct strata_context *context, struct strata_sizes *sizes) {
    (void)context;
    sizes->state = 0;
    return NULL;
}

const struct strata_predictor predictor_perfect = {
    .policy = {STRATA_PLUGIN_VERSION, STRATA_PREDICTOR, "perfect", "Every direction and target is right", .plan = plan},
};
