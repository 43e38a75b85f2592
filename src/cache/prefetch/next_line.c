/* Sequential prefetching (Smith, "Cache Memories", 1982): after every access, or in the tagged form only after a miss
 * or the first use of a prefetched line. */
#include "cache/prefetch/registry.h"

enum { DEGREE, TAGGED, CROSS_PAGES };

static const struct strata_setting settings[] = {
    [DEGREE] = {"degree", 1, 1, STRATA_MAX_PREFETCHES, "lines", "Lines fetched after the one accessed"},
    [TAGGED] = {"tagged", 0, 0, 1, STRATA_SWITCH, "Act only on a miss or the first use of a prefetched line"},
    [CROSS_PAGES] = {"cross_pages", 0, 0, 1, STRATA_SWITCH, "Go on into the next physical page"},
    {0},
};

static const char *plan(const struct strata_context *context, struct strata_sizes *sizes) {
    sizes->ignores = context->settings[TAGGED] ? STRATA_IGNORES_HITS : 0;
    return NULL;
}

static uint32_t on_access(const struct strata_context *context, const struct strata_access *access,
                          uint64_t lines[STRATA_MAX_PREFETCHES]) {
    if (context->settings[TAGGED] && access->hit && !access->prefetched)
        return 0;
    uint32_t count = 0;
    for (uint64_t line = access->line + 1; count < context->settings[DEGREE]; line++) {
        if (!context->settings[CROSS_PAGES] && !in_same_page(context, line, access->line))
            break;
        lines[count++] = line;
    }
    return count;
}

const struct strata_prefetcher prefetcher_next_line = {
    .policy = {PREFETCHER_NAMED("next_line"), .summary = "Fetch the lines after each one accessed",
               .settings = settings, .plan = plan},
    .on_access = on_access,
};
