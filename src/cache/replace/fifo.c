/* First in, first out: the cache's own order of each set, with no notice taken of hits. */
#include "cache/replace/registry.h"

static const char *plan(const struct strata_context *context, struct strata_sizes *sizes) {
    (void)context;
    sizes->ignores = STRATA_IGNORES_HITS;
    return NULL;
}

const struct strata_replacement replacement_fifo = {
    .policy = {REPLACEMENT_NAMED("fifo"), .summary = "Evict the line filled longest ago", .plan = plan},
};
