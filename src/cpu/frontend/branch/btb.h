/* The branch target buffer. Each set is kept in order of use, so the usual look-up ends at its first entry. */
#pragma once

#include "cpu/frontend/branch/config.h"
#include "trace/record.h"

union btb_name {
    struct {
        uint64_t tag : 56;
        uint64_t kind : 8; /* enum branch_kind; BRANCH_NONE in an empty entry */
    };
    uint64_t word;
};

struct btb_entry {
    union btb_name name;
    uint64_t target;
};

struct btb {
    struct btb_entry *entries;
    uint64_t set_mask, tag_mask;
    unsigned ways, pc_shift, tag_shift;
};

static inline void btb_init(struct btb *btb, struct component *owner, const struct branch_config *config) {
    uint64_t sets = config->btb_entries / config->btb_ways;
    *btb = (struct btb){
        .entries = component_state(owner, config->btb_entries, sizeof(struct btb_entry)),
        .set_mask = sets - 1,
        .tag_mask = low_mask(config->btb_tag_bits),
        .ways = config->btb_ways,
        .pc_shift = config->pc_shift,
        .tag_shift = config->pc_shift + log2_floor(sets),
    };
}

static inline struct btb_entry *btb_set(const struct btb *btb, uint64_t pc) {
    return &btb->entries[(pc >> btb->pc_shift & btb->set_mask) * btb->ways];
}

static inline uint64_t btb_tag(const struct btb *btb, uint64_t pc) {
    return pc >> btb->tag_shift & btb->tag_mask;
}

/* Puts `entry` first, over the one at `way`. */
static inline struct btb_entry *btb_promote(struct btb_entry *set, unsigned way, struct btb_entry entry) {
    for (unsigned i = 0; i <= way; i++) {
        struct btb_entry displaced = set[i];
        set[i] = entry;
        entry = displaced;
    }
    return set;
}

/* Makes the entry with that tag the first of its set, or returns NULL. */
static inline struct btb_entry *btb_find_in(const struct btb *btb, struct btb_entry *set, uint64_t tag) {
    if (LIKELY(set->name.tag == tag && set->name.kind))
        return set;
    for (unsigned way = 1; way < btb->ways && set[way].name.kind; way++)
        if (set[way].name.tag == tag)
            return btb_promote(set, way, set[way]);
    return NULL;
}

static inline struct btb_entry *btb_find(const struct btb *btb, uint64_t pc) {
    return btb_find_in(btb, btb_set(btb, pc), btb_tag(btb, pc));
}

static inline void btb_insert(const struct btb *btb, uint64_t pc, enum branch_kind kind, uint64_t target) {
    btb_promote(btb_set(btb, pc), btb->ways - 1, (struct btb_entry){{{btb_tag(btb, pc), kind}}, target});
}
