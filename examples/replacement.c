/* A replacement policy as a plugin: evict the line with the fewest hits, counting up to a ceiling.
 *
 *     cc -shared -fPIC $(pkg-config --cflags strata) replacement.c -o replacement.so
 *     strata run -s l2.replacement=./replacement.so -s l2.replacement.ceiling=3 TRACE */
#include <strata/plugin.h>

enum { CEILING };
enum { UNUSED_VICTIMS };

static const struct strata_setting settings[] = {
    [CEILING] = {"ceiling", 15, 0, 255, "hits", "Hits that a line can be credited with"},
    {0},
};

static const struct strata_counter counters[] = {
    [UNUSED_VICTIMS] = {"unused_victims", "lines", "Victims that had no hit to their credit"},
    {0},
};

static const char *plan(const struct strata_context *context, struct strata_sizes *sizes) {
    sizes->per_line = sizeof(uint8_t);
    return context->ways > 1 ? NULL : "there is nothing to choose in a cache of one way; give it more";
}

static uint8_t *hits_in_set(const struct strata_context *context, const struct strata_access *access) {
    return (uint8_t *)context->line_state + (size_t)access->set * context->ways;
}

static uint32_t victim(const struct strata_context *context, const struct strata_access *access) {
    const uint8_t *hits = hits_in_set(context, access);
    uint32_t fewest = 0;
    for (uint32_t way = 1; way < context->ways; way++)
        if (hits[way] < hits[fewest])
            fewest = way;
    context->counters[UNUSED_VICTIMS] += hits[fewest] == 0;
    return fewest;
}

static void on_hit(const struct strata_context *context, const struct strata_access *access) {
    uint8_t *hits = &hits_in_set(context, access)[access->way];
    *hits += *hits < context->settings[CEILING];
}

static void on_fill(const struct strata_context *context, const struct strata_access *access) {
    hits_in_set(context, access)[access->way] = 0;
}

static const struct strata_replacement least_frequent = {
    .policy = {.version = STRATA_PLUGIN_VERSION,
               .kind = STRATA_REPLACEMENT,
               .name = "least_frequent",
               .summary = "Evict the line with the fewest hits",
               .settings = settings,
               .counters = counters,
               .plan = plan},
    .victim = victim,
    .on_hit = on_hit,
    .on_fill = on_fill,
};

STRATA_PLUGIN(least_frequent);
