#include "cache/prefetch/registry.h"

const struct strata_policy *const prefetchers[] = {
#define PREFETCHER(name) &prefetcher_##name.policy,
#include "cache/prefetch/prefetchers.def"
#undef PREFETCHER
    NULL,
};
