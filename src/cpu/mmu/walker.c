#include "cpu/mmu/walker.h"

enum { INDEX_BITS = 9, LEVEL_BITS = 3, SMALLEST_PAGE_BITS = 12 };

void walker_init(struct walker *walker, struct component *owner, const struct walker_config *config,
                 const struct pages *pages) {
    unsigned leaf_level = 1 + (pages->page_bits - SMALLEST_PAGE_BITS) / INDEX_BITS;
    *walker = (struct walker){
        .pages = pages,
        .leaf_level = leaf_level,
        .top_level = max_u64(config->levels, leaf_level),
        .private_tables = config->tables == TABLES_PRIVATE,
        .tracks_tables = config->new_table_latency > 0,
    };
    tlb_init(&walker->caches[2], owner, config->cache2_entries, config->cache2_ways);
    tlb_init(&walker->caches[3], owner, config->cache3_entries, config->cache3_ways);
    tlb_init(&walker->caches[4], owner, config->cache4_entries, config->cache4_ways);
    tlb_init(&walker->caches[5], owner, config->cache5_entries, config->cache5_ways);
}

void walker_free(struct walker *walker) {
    map_free(&walker->touched_tables);
}

/* Numbers all the entries of a level in address order. */
static uint64_t entry_number(const struct walker *walker, uint64_t address, unsigned level) {
    return address >> (walker->pages->page_bits + INDEX_BITS * (level - walker->leaf_level));
}

/* Likewise for the tables of a level. */
static uint64_t table_number(const struct walker *walker, uint64_t entry, unsigned level) {
    return walker->private_tables && level != walker->top_level ? entry : entry >> INDEX_BITS;
}

static uint64_t table_key(uint64_t number, unsigned level) {
    return number << LEVEL_BITS | level;
}

bool walk_begin(struct walker *walker, struct walk *walk, uint64_t address) {
    *walk = (struct walk){.address = address, .level = walker->top_level};
    /* The walk ends in two look-ups that miss the host's caches: 4% of a replay that walks much. */
    uint64_t page = entry_number(walker, address, walker->leaf_level);
    pages_expect(walker->pages, page);
    map_expect(&walker->touched_tables, table_key(table_number(walker, page, walker->leaf_level), walker->leaf_level));
    for (unsigned level = walker->leaf_level + 1; level <= walker->top_level; level++) {
        int slot = tlb_find(&walker->caches[level], entry_number(walker, address, level));
        if (slot != TLB_ABSENT) {
            walk->level = level - 1;
            walk->stale_table = walker->private_tables ? walker->caches[level].values[slot] : 0;
            return true;
        }
    }
    return false;
}

static void remember(struct tlb *cache, uint64_t entry, uint64_t table) {
    int slot = tlb_find(cache, entry);
    uint64_t victim;
    if (slot == TLB_ABSENT)
        tlb_insert(cache, entry, table, &victim);
    else
        cache->values[slot] = table;
}

bool walk_next(struct walker *walker, struct walk *walk, struct walk_read *read) {
    if (walk->level < walker->leaf_level)
        return false;
    uint64_t entry = entry_number(walker, walk->address, walk->level);
    uint64_t offset = (entry & low_mask(INDEX_BITS)) * WALK_ENTRY_BYTES;
    if (walk->stale_table) {
        *read = (struct walk_read){.address = walk->stale_table + offset};
        walk->stale_table = 0;
        return true;
    }
    bool is_root = walk->level == walker->top_level;
    uint64_t number = table_number(walker, entry, walk->level);
    uint64_t table = pages_table(walker->pages, walk->level, number);
    *read = (struct walk_read){.address = table + offset};
    if (!is_root) {
        remember(&walker->caches[walk->level + 1], entry >> INDEX_BITS, table);
        read->new_table =
            walker->tracks_tables && (*map_at(&walker->touched_tables, table_key(number, walk->level)))++ == 0;
    }
    walk->level--;
    return true;
}
