/* The LRU stacks of all caches with one number of sets: a hit at depth D is a hit in each with more than D ways
 * (Mattson et al., 1970). A line on top of its set is on top in every finer division too, so it need go no further
 * (Hill and Smith, 1989). */
#pragma once

#include "analysis/curve/reference.h"

enum { SETS_MAX_WAYS = 64 };

struct set_stacks {
    uint32_t *rows; /* for each set, `depth` line numbers, the most recent first */
    void *memory;
    uint64_t sets;
    unsigned depth;
    bool wide_vectors;                    /* the host moves a row of 16 in one instruction */
    uint64_t by_depth[SETS_MAX_WAYS + 1]; /* accesses; those at `depth` were not found, and [0] is incomplete */
};

/* As much of a reference as a set needs. */
struct set_reference {
    uint32_t number;
    uint32_t line : 24;
    uint32_t joins : 8;
};

/* `sets` is a power of two, up to 2^24. */
void set_stacks_init(struct set_stacks *stacks, uint64_t sets, unsigned most_ways);
void set_stacks_free(struct set_stacks *stacks);
/* Uses each reference, and keeps at the front those that must go further. Returns how many that is. */
size_t set_stacks_pass(struct set_stacks *stacks, struct set_reference *references, size_t count);
uint64_t set_stacks_misses(const struct set_stacks *stacks, unsigned ways);
