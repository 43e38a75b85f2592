/* A prefetcher with detailed hooks: after a miss it asks for the next lines, one in each cycle, and puts them in the
 * cache below while its own MSHRs are half full.
 *
 *     cc -shared -fPIC $(pkg-config --cflags strata) paced.c -o paced.so
 *     strata run -s l1d.prefetcher=./paced.so -s l1d.prefetch_virtual=on TRACE */
#include <strata/plugin.h>

enum { LINES };

static const struct strata_setting settings[] = {
    [LINES] = {"lines", 3, 1, 64, "lines", "Lines to fetch after a miss"},
    {0},
};

struct burst {
    uint64_t next, left;
};

static const char *plan(const struct strata_context *context, struct strata_sizes *sizes) {
    (void)context;
    sizes->state = sizeof(struct burst);
    sizes->ignores = STRATA_IGNORES_HITS;
    return NULL;
}

static uint32_t on_lookup(const struct strata_context *context, const struct strata_request *request) {
    if (!request->hit && !request->merged)
        *(struct burst *)context->state =
            (struct burst){request->address + context->line_bytes, context->settings[LINES]};
    return request->metadata;
}

static uint32_t on_cycle(const struct strata_context *context) {
    const struct strata_services *services = context->services;
    struct burst *burst = context->state;
    bool crowded = 2 * services->fact(context, STRATA_MSHRS_USED) >= services->fact(context, STRATA_MSHRS);
    if (burst->left && services->prefetch(context, burst->next, crowded ? STRATA_FILL_BELOW : STRATA_FILL_HERE, 0)) {
        burst->next += context->line_bytes;
        burst->left--;
    }
    return burst->left ? 1 : 0;
}

static const struct strata_prefetcher paced = {
    .policy = {.version = STRATA_PLUGIN_VERSION,
               .kind = STRATA_PREFETCHER,
               .name = "paced",
               .summary = "Fetch the lines after a miss, one in each cycle",
               .settings = settings,
               .plan = plan},
    .on_lookup = on_lookup,
    .on_cycle = on_cycle,
};

STRATA_PLUGIN(paced);
