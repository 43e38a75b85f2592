/* The memory-dependence predictor: store sets (Chrysos and Emer, ISCA 1998). A load and a store that it once passed
 * wrongly join one set, and from then on each member waits for the set's latest store.
 *
 * That alone would serialise `c[j] += ...` for good after one violation, since every load would wait for the store of
 * the iteration before. So, unless `store_set_patience` is 0, a load that waits needlessly too often in a row leaves
 * its set, and one whose store always lies equally far back waits only for that one. */
#pragma once

#include "cpu/backend/cycles.h"
#include "cpu/config.h"
#include "kernel/component.h"

struct store_set_member {
    uint16_t set; /* from 1; 0 for none */
    uint16_t needless_waits;
    uint16_t distance; /* for a load: how many stores back the one that it overlapped last lay */
};

struct store_sets {
    uint64_t life_left; /* loads and stores until all sets are forgotten */
    bool in_use;

    struct store_set_member *members; /* by PC */
    uint64_t *latest_stores;          /* by set: a store's number */
    uint64_t size, lifetime, patience;
};

void store_sets_init(struct store_sets *sets, struct component *core, const struct core_config *config);
void store_sets_forget(struct store_sets *sets);
/* After a violation. */
void store_sets_learn(struct store_sets *sets, uint64_t load_pc, uint64_t store_pc);

static inline struct store_set_member *store_sets_member(const struct store_sets *sets, uint64_t pc) {
    return &sets->members[pc >> 2 & (sets->size - 1)];
}

/* Once for each load and store. Returns the place of its set's latest store, or NULL if it is in none. */
static ALWAYS_INLINE uint64_t *store_sets_look_up(struct store_sets *sets, uint64_t pc) {
    if (UNLIKELY(!--sets->life_left))
        store_sets_forget(sets);
    unsigned set = sets->in_use ? store_sets_member(sets, pc)->set : 0;
    return set ? &sets->latest_stores[set] : NULL;
}

/* A load was told to wait for a store that is still queued. */
static inline void store_sets_judge(struct store_sets *sets, uint64_t load_pc, bool needless) {
    struct store_set_member *load = store_sets_member(sets, load_pc);
    load->needless_waits = needless ? load->needless_waits + 1 : 0;
    if (sets->patience && load->needless_waits >= sets->patience)
        *load = (struct store_set_member){0};
}

/* Whether the store that a load overlaps lies as far back as it did the last time. */
static inline bool store_sets_keeps_distance(struct store_sets *sets, uint64_t load_pc, uint64_t distance) {
    struct store_set_member *load = store_sets_member(sets, load_pc);
    bool kept = load->distance == distance;
    load->distance = (uint16_t)distance;
    return kept && sets->patience;
}
