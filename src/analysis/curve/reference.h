/* One line that an access touches, as the passes of a curve see it. */
#pragma once

#include "base/util.h"

struct reference {
    uint64_t line;
    uint32_t number; /* stands for the line in a set; never 0 */
    uint32_t joins;  /* enum joins */
};

/* The references of an access that counts once are adjacent, and it counts at the greatest of their depths. */
enum joins { JOINS_NONE, JOINS_NEXT, JOINS_LAST };

/* The most in one pass. */
enum { REFERENCES_MAX = 4096 };

/* `deepest` carries the depth from one joined reference to the next, and is otherwise 0. */
static ALWAYS_INLINE void count_at_depth(uint64_t *by_depth, uint32_t depth, enum joins joins, uint32_t *deepest) {
    if (LIKELY(joins == JOINS_NONE)) {
        by_depth[depth]++;
    } else if (joins == JOINS_NEXT) {
        *deepest = max_u64(*deepest, depth);
    } else {
        by_depth[max_u64(*deepest, depth)]++;
        *deepest = 0;
    }
}
