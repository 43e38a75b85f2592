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

/* What a pass remembers so that an access counts once, at the greatest depth of its references. */
struct tally {
    uint32_t access, depth;
};

static ALWAYS_INLINE void tally_count(struct tally *tally, uint64_t *by_depth, uint32_t access, uint32_t depth) {
    if (UNLIKELY(!access))
        return;
    if (UNLIKELY(access == tally->access)) {
        by_depth[tally->depth]--;
        depth = max_u64(depth, tally->depth);
    }
    by_depth[depth]++;
    *tally = (struct tally){access, depth};
}
