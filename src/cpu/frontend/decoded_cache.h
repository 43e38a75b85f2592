/* The decoded-instruction cache: which windows of code can skip the instruction cache. It is LRU, and is filled as the
 * trace is read, so a window counts as present from its first fetch. */
#pragma once

#include "base/ways.h"

struct decoded_set {
    struct narrow_set order;
    uint64_t newest;               /* the last window asked for, plus one */
    uint64_t windows[NARROW_WAYS]; /* plus one */
};

struct decoded_cache {
    struct decoded_set *sets; /* NULL if the core has none */
    uint64_t set_mask;
    unsigned window_shift;
    way_bytes last_rank;
};

/* Returns whether the address's window was present. It is afterwards. */
static ALWAYS_INLINE bool decoded_cache_access(const struct decoded_cache *cache, uint64_t address) {
    uint64_t window = address >> cache->window_shift;
    struct decoded_set *set = &cache->sets[window & cache->set_mask];
    if (set->newest == window + 1)
        return true;
    set->newest = window + 1;
    int8_t hash = narrow_hash(window);
    for (unsigned ways = lanes_equal(set->order.hashes, hash); ways; ways &= ways - 1) {
        unsigned way = (unsigned)__builtin_ctz(ways);
        if (LIKELY(set->windows[way] == window + 1)) {
            narrow_touch(&set->order, way);
            return true;
        }
    }
    unsigned way = narrow_renew_oldest(&set->order, cache->last_rank);
    set->order.hashes[way] = hash;
    set->windows[way] = window + 1;
    return false;
}
