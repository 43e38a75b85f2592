/* Tree pseudo-LRU. Each node splits a range of ways in two and points at the half that was not used last. A node is
 * stored at the first way of its upper half, so any number of ways works. */
#include "cache/replace/registry.h"

static const char *plan(const struct strata_context *context, struct strata_sizes *sizes) {
    (void)context;
    sizes->per_line = sizeof(bool);
    return NULL;
}

static bool *points_up(const struct strata_context *context, uint32_t set) {
    return (bool *)context->line_state + (size_t)set * context->ways;
}

static uint32_t victim(const struct strata_context *context, const struct strata_access *access) {
    const bool *up = points_up(context, access->set);
    uint32_t low = 0;
    for (uint32_t high = context->ways; high - low > 1;) {
        uint32_t middle = low + (high - low) / 2;
        *(up[middle] ? &low : &high) = middle;
    }
    return low;
}

static void touch(const struct strata_context *context, const struct strata_access *access) {
    bool *up = points_up(context, access->set);
    for (uint32_t low = 0, high = context->ways; high - low > 1;) {
        uint32_t middle = low + (high - low) / 2;
        up[middle] = access->way < middle;
        *(up[middle] ? &high : &low) = middle;
    }
}

const struct strata_replacement replacement_plru = {
    .policy = {REPLACEMENT_NAMED("plru"), .summary = "Follow a tree of bits away from the latest uses", .plan = plan},
    .victim = victim,
    .on_hit = touch,
    .on_fill = touch,
};
