/* A TLB prefetcher as a plugin: on a miss, translate the next page too.
 *
 *     cc -shared -fPIC $(pkg-config --cflags strata) next_page.c -o next_page.so
 *     strata run -s dtlb.prefetcher=./next_page.so TRACE */
#include <strata/plugin.h>

static uint32_t on_miss(const struct strata_context *context, uint64_t page, uint64_t pages[STRATA_MAX_PREFETCHES]) {
    (void)context;
    pages[0] = page + 1;
    return 1;
}

static const struct strata_tlb_prefetcher next_page = {
    .policy = {.version = STRATA_PLUGIN_VERSION,
               .kind = STRATA_TLB_PREFETCHER,
               .name = "next_page",
               .summary = "Translate the page after a miss"},
    .on_miss = on_miss,
};

STRATA_PLUGIN(next_page);
