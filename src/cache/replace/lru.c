/* Least recently used. It needs no hooks: the cache keeps each set in order of the uses that the policy observes. */
#include "cache/replace/registry.h"

enum { WRITE_HITS };

static const struct strata_setting settings[] = {
    [WRITE_HITS] = {"write_hits", 1, 0, 1, STRATA_SWITCH, "Whether a store or write-back that hits counts as a use"},
    {0},
};

static const char *plan(const struct strata_context *context, struct strata_sizes *sizes) {
    sizes->ignores = context->settings[WRITE_HITS] ? 0 : STRATA_IGNORES_STORES;
    return NULL;
}

const struct strata_replacement replacement_lru = {
    .policy = {REPLACEMENT_NAMED("lru"), .summary = "Evict the line used longest ago", .settings = settings,
               .plan = plan},
};
