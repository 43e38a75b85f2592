#include "cache/replace/lru.h"

static const struct strata_setting settings[] = {
    [LRU_WRITE_HITS] = {"write_hits", 1, 0, 1, STRATA_SWITCH,
                        "Whether a store or write-back that hits counts as a use"},
    {0},
};

const char *lru_plan(const struct strata_context *context, struct strata_sizes *sizes) {
    (void)context;
    sizes->state = sizes->per_line = sizeof(uint64_t);
    return NULL;
}

uint32_t lru_victim(const struct strata_context *context, const struct strata_access *access) {
    return lru_oldest(context, access->set);
}

void lru_fill(const struct strata_context *context, const struct strata_access *access) {
    lru_touch(context, (size_t)access->set * context->ways + access->way);
}

static void on_hit(const struct strata_context *context, const struct strata_access *access) {
    if (lru_promotes(context, access->cause))
        lru_fill(context, access);
}

const struct strata_replacement replacement_lru = {
    .policy = {REPLACEMENT_NAMED("lru"), .summary = "Evict the line used longest ago", .settings = settings,
               .plan = lru_plan},
    .victim = lru_victim,
    .on_hit = on_hit,
    .on_fill = lru_fill,
};
