#include "base/random.h"
#include "cache/replace/registry.h"

enum { SEED };

static const struct strata_setting settings[] = {
    [SEED] = {"seed", 0, 0, UINT32_MAX, "", "Picks another sequence of victims"},
    {0},
};

static void init(const struct strata_context *context) {
    *context->random += mix64(context->settings[SEED]);
}

static uint32_t victim(const struct strata_context *context, const struct strata_access *access) {
    (void)access;
    return (uint32_t)random_below(context->random, context->ways);
}

const struct strata_replacement replacement_random = {
    .policy = {REPLACEMENT_NAMED("random"), .summary = "Evict any line, with equal chance", .settings = settings,
               .init = init},
    .victim = victim,
};
