#include "cpu/frontend/branch/tagged.h"

#include "base/random.h"

enum { AGEING_PERIOD = 1 << 18 };

void tagged_init(struct tagged_tables *tables, struct tagged_shape shape) {
    tables->count = shape.tables;
    tables->first_untagged = shape.tables << shape.index_bits;
    tables->index_shift = 64 - shape.index_bits;
    tables->tag_mask = (union tagged_entry){.tag = low_mask(shape.tag_bits)}.word;
    tables->until_ageing = AGEING_PERIOD;
    long_history_init(&tables->history, shape.max_history);
    for (unsigned i = 0; i < shape.tables; i++) {
        struct tagged_table *table = &tables->table[i];
        table->length = geometric_length(shape.min_history, shape.max_history, i, shape.tables);
        table->first_slot = i << shape.index_bits;
        table->factor = UINT64_MAX;
        for (unsigned age = 0; age < table->length; age++)
            table->factor *= HISTORY_MULTIPLIER;
    }
}

union tagged_entry *tagged_allocate(const struct tagged_tables *tables, union tagged_entry *entries,
                                    const struct tagged_lookup *lookup, uint64_t *random) {
    uint64_t first = is_tagged(tables, lookup->provider) ? (lookup->provider >> (64 - tables->index_shift)) + 1 : 0;
    /* Skipping a table now and then keeps two branches from evicting each other for ever. */
    if (first + 1 < tables->count && random_below(random, 3) == 0)
        first++;
    union tagged_entry *candidates[MAX_TAGGED_TABLES];
    unsigned count = 0;
    for (const struct tagged_table *table = tables->table + first; table < tables->table + tables->count; table++) {
        uint64_t hash = tagged_hash(table, long_history_hashes(&tables->history), lookup->key);
        union tagged_entry *entry = candidates[count++] = &entries[tagged_slot(tables, table, hash)];
        if (!entry->useful) {
            entry->word = hash & tables->tag_mask;
            return entry;
        }
    }
    while (count)
        candidates[--count]->useful--;
    return NULL;
}

void tagged_age(struct tagged_tables *tables, union tagged_entry *entries) {
    tables->until_ageing = AGEING_PERIOD;
    for (uint64_t slot = 0; is_tagged(tables, slot); slot++)
        entries[slot].useful >>= 1;
}
