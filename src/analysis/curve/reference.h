/* One line that an access touches, as the passes of a curve see it. */
#pragma once

#include "base/util.h"

struct reference {
    uint64_t line;
    uint32_t number; /* stands for the line in a set; never 0 */
    /* References that count as one access, which misses if any of them does, are adjacent and share this.
     * 0 changes the order of lines but is not counted. */
    uint32_t access;
};

/* The most in one pass. Each step of a pass is a loop of its own: one that stores to an address which takes long to
 * work out holds up the loads behind it. */
enum { REFERENCES_MAX = 4096 };

/* Counts each access once, at the greatest depth of its references, or at `deepest` if that is less. */
static ALWAYS_INLINE void count_by_depth(uint64_t *by_depth, uint32_t deepest, const struct reference *references,
                                         const uint32_t *depths, size_t count) {
    for (size_t i = 0; i < count; i++) {
        uint32_t depth = depths[i], access = references[i].access;
        while (UNLIKELY(i + 1 < count && references[i + 1].access == access))
            depth = max_u64(depth, depths[++i]);
        by_depth[min_u64(depth, deepest)] += access != 0;
    }
}
