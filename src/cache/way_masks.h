/* The setting `way_masks`: which ways each core may fill. Any core may hit in any way. */
#pragma once

#include "cache/cache.h"

enum { MAX_WAY_MASKS = 64 };

struct way_masks {
    uint64_t barred[MAX_WAY_MASKS]; /* for each core, the ways that it may not fill */
    unsigned count;
};

bool way_masks_check(const struct cache_config *config, const char *section, struct error *error);
/* Of a checked configuration. */
struct way_masks way_masks_of(const struct cache_config *config);
