/* A set-associative LRU table from numbers to values: the body of every TLB and walk cache. */
#pragma once

#include "kernel/component.h"

enum { TLB_ABSENT = -1 };

/* Each array has an item for each slot. A table of no entries has no ways. */
struct tlb {
    uint64_t *keys; /* the number plus one; 0 in an empty slot */
    uint64_t *values;
    uint64_t *stamps; /* the clock at the latest use */
    uint64_t clock;
    uint64_t set_mask;
    unsigned ways;
};

void tlb_init(struct tlb *tlb, struct component *owner, uint64_t entries, uint64_t ways);
/* The number's slot, now the most recently used, or TLB_ABSENT. */
int tlb_find(struct tlb *tlb, uint64_t number);
/* The number must be absent. Returns whether that evicted another, and if so sets *victim. */
bool tlb_insert(struct tlb *tlb, uint64_t number, uint64_t value, uint64_t *victim);
