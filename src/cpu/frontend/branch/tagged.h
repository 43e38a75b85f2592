/* The tagged tables of TAGE and ITTAGE. Each is looked up by a branch's address and a longer history than the one
 * before. The owner keeps the entries of all tables in one array, shortest history first, followed by its untagged
 * ones, and gives their counters a meaning. A slot is a place in that array.
 *
 * Hardware folds a history with exclusive ors. Here a history of symbols s1 (the newest) to sN is hashed as
 * s1 * M + s2 * M^2 + ... + sN * M^N, which aliases as seldom and is far cheaper to keep for many lengths. */
#pragma once

#include "cpu/frontend/branch/history.h"

enum { MAX_TAGGED_TABLES = 24, MOST_USEFUL = 3 };

#define HISTORY_MULTIPLIER UINT64_C(0xd1342543de82ef95)
#define ADDRESS_MULTIPLIER UINT64_C(0x9e3779b97f4a7c15)

/* A hash's top bits pick an entry, and those that lie under `tag` are its tag. */
union tagged_entry {
    struct {
        int8_t counter;
        uint8_t useful;
        uint16_t tag;
    };
    uint32_t word;
};

struct tagged_tables {
    struct tagged_table {
        uint64_t factor; /* -M^length, which takes older branches out of the running hash */
        uint64_t length, first_slot;
    } table[MAX_TAGGED_TABLES];
    uint64_t count, first_untagged;
    uint32_t index_shift, tag_mask;
    uint32_t until_ageing;
    struct long_history history;
};

struct tagged_shape {
    unsigned tables, index_bits, tag_bits, min_history, max_history;
};

struct tagged_lookup {
    uint64_t key;
    uint64_t provider, alternate; /* the slots of the two matches with the longest histories */
};

void tagged_init(struct tagged_tables *tables, struct tagged_shape shape);
/* Takes an entry that is not useful, with a longer history than the provider's, and zeroes its counter. Failing that,
 * it makes them all less useful and returns NULL. */
union tagged_entry *tagged_allocate(const struct tagged_tables *tables, union tagged_entry *entries,
                                    const struct tagged_lookup *lookup, uint64_t *random);
void tagged_age(struct tagged_tables *tables, union tagged_entry *entries);

static inline bool is_tagged(const struct tagged_tables *tables, uint64_t slot) {
    return slot < tables->first_untagged;
}

static inline void tagged_note_branch(struct tagged_tables *tables, uint64_t symbol) {
    long_history_push(&tables->history, (long_history_latest(&tables->history) + symbol) * HISTORY_MULTIPLIER);
}

/* Counts a branch that the tables have learnt from. Now and then every entry becomes less useful. */
static inline void tagged_count_branch(struct tagged_tables *tables, union tagged_entry *entries) {
    if (UNLIKELY(!--tables->until_ageing))
        tagged_age(tables, entries);
}

static inline uint64_t tagged_hash(const struct tagged_table *table, const uint64_t *hashes, uint64_t key) {
    return key + hashes[table->length] * table->factor;
}

static inline uint64_t tagged_slot(const struct tagged_tables *tables, const struct tagged_table *table,
                                   uint64_t hash) {
    return table->first_slot + (hash >> tables->index_shift);
}

/* The `untagged` slot stands in for a missing match. */
static ALWAYS_INLINE struct tagged_lookup tagged_look_up(const struct tagged_tables *tables,
                                                         const union tagged_entry *entries, uint64_t address,
                                                         uint64_t untagged) {
    const uint64_t *hashes = long_history_hashes(&tables->history);
    struct tagged_lookup lookup = {*hashes + address * ADDRESS_MULTIPLIER, untagged, untagged};
    ASSUME(tables->count >= 1 && tables->count <= MAX_TAGGED_TABLES);
#pragma GCC unroll 24
    for (uint64_t i = 0; i < tables->count; i++) {
        const struct tagged_table *table = &tables->table[i];
        uint64_t hash = tagged_hash(table, hashes, lookup.key), slot = tagged_slot(tables, table, hash);
        if (UNLIKELY(!((entries[slot].word ^ (uint32_t)hash) & tables->tag_mask))) {
            lookup.alternate = lookup.provider;
            lookup.provider = slot;
        }
    }
    return lookup;
}
