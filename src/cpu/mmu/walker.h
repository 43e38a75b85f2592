/* Which addresses a page walk reads: a radix tree of 512-entry tables, entered as low as the walk caches allow.
 * Levels count up from 1, whose entries map 4 KiB. It keeps no time; the MMU sends the reads. */
#pragma once

#include "cpu/mmu/pages.h"
#include "cpu/mmu/tlb.h"

enum { WALK_MAX_LEVELS = 5, WALK_ENTRY_BYTES = 8 };

struct walker {
    const struct pages *pages;
    struct tlb caches[WALK_MAX_LEVELS + 1]; /* by level, from 2: an entry -> the table below it */
    struct map touched_tables;              /* kept only if a new table has a cost */
    unsigned leaf_level, top_level;
    bool private_tables, tracks_tables;
};

struct walk {
    uint64_t address;     /* virtual */
    uint64_t stale_table; /* a neighbour's private table, to be read before its own; otherwise 0 */
    unsigned level;       /* of the next read */
};

struct walk_read {
    uint64_t address;
    bool new_table;
};

void walker_init(struct walker *walker, struct component *owner, const struct walker_config *config,
                 const struct pages *pages);
void walker_free(struct walker *walker);

/* Returns whether a walk cache shortened the walk. */
bool walk_begin(struct walker *walker, struct walk *walk, uint64_t address);
/* False once the page's own entry has been read. */
bool walk_next(struct walker *walker, struct walk *walk, struct walk_read *read);
