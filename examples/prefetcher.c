/* A prefetcher as a plugin: on a miss, fetch the rest of the aligned sector.
 *
 *     cc -shared -fPIC $(pkg-config --cflags strata) prefetcher.c -o prefetcher.so
 *     strata run -s l2.prefetcher=./prefetcher.so -s l2.prefetcher.lines=4 TRACE */
#include <strata/plugin.h>

enum { LINES };
enum { SECTORS };

static const struct strata_setting settings[] = {
    [LINES] = {"lines", 2, 1, STRATA_MAX_PREFETCHES, "lines", "Lines in a sector"},
    {0},
};

static const struct strata_counter counters[] = {
    [SECTORS] = {"sectors", "sectors", "Sectors that a miss set off"},
    {0},
};

static uint32_t on_access(const struct strata_context *context, const struct strata_access *access,
                          uint64_t lines[STRATA_MAX_PREFETCHES]) {
    if (access->hit)
        return 0;
    uint64_t size = context->settings[LINES], first = access->line - access->line % size;
    uint32_t count = 0;
    for (uint64_t line = first; line < first + size; line++)
        if (line != access->line)
            lines[count++] = line;
    context->counters[SECTORS]++;
    return count;
}

static const struct strata_prefetcher sector = {
    .policy = {.version = STRATA_PLUGIN_VERSION,
               .kind = STRATA_PREFETCHER,
               .name = "sector",
               .summary = "Fetch the whole sector of a miss",
               .settings = settings,
               .counters = counters},
    .on_access = on_access,
};

STRATA_PLUGIN(sector);
