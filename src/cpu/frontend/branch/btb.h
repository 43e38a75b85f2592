/* The branch target buffer. Each set is kept in order of use, so the usual look-up ends at its first entry. */
#pragma once

#include "cpu/frontend/branch/config.h"
#include "trace/record.h"

struct btb_entry {
    uint64_t name; /* the tag, above a byte for the enum branch_kind; 0 in an empty entry */
    uint64_t target;
};

struct btb {
    struct btb_entry *entries;
    uint64_t set_mask, set_bytes, tag_mask;
    unsigned pc_shift, tag_shift;
};

static inline void btb_init(struct btb *btb, struct component *owner, const struct branch_config *config) {
    uint64_t sets = config->btb_entries / config->btb_ways;
    *btb = (struct btb){
        .entries = component_state(owner, config->btb_entries, sizeof(struct btb_entry)),
        .set_mask = sets - 1,
        .set_bytes = config->btb_ways * sizeof(struct btb_entry),
        .tag_mask = low_mask(config->btb_tag_bits),
        .pc_shift = config->pc_shift,
        .tag_shift = config->pc_shift + log2_floor(sets),
    };
}

static inline struct btb_entry *btb_set(const struct btb *btb, uint64_t pc) {
    return (struct btb_entry *)((char *)btb->entries + (pc >> btb->pc_shift & btb->set_mask) * btb->set_bytes);
}

static inline uint64_t btb_name(const struct btb *btb, uint64_t pc, enum branch_kind kind) {
    return (pc >> btb->tag_shift & btb->tag_mask) << 8 | kind;
}

static inline enum branch_kind btb_kind(const struct btb_entry *entry) {
    return (uint8_t)entry->name;
}

/* Puts `entry` first, over the one at `place`. */
static inline struct btb_entry *btb_promote(struct btb_entry *set, struct btb_entry *place, struct btb_entry entry) {
    for (struct btb_entry *way = set; way <= place; way++) {
        struct btb_entry displaced = *way;
        *way = entry;
        entry = displaced;
    }
    return set;
}

static inline struct btb_entry *btb_last_way(const struct btb *btb, struct btb_entry *set) {
    return (struct btb_entry *)((char *)set + btb->set_bytes) - 1;
}

/* Makes the entry with the tag in `name` the first of its set, whatever its kind, or returns NULL. */
static inline struct btb_entry *btb_find(const struct btb *btb, struct btb_entry *set, uint64_t name) {
    for (struct btb_entry *way = set, *last = btb_last_way(btb, set); way <= last && way->name; way++)
        if ((way->name ^ name) <= UINT8_MAX)
            return btb_promote(set, way, *way);
    return NULL;
}

static inline void btb_rewrite(struct btb_entry *entry, enum branch_kind kind, uint64_t target) {
    *entry = (struct btb_entry){(entry->name & ~(uint64_t)UINT8_MAX) | kind, target};
}

static inline void btb_insert(const struct btb *btb, uint64_t pc, enum branch_kind kind, uint64_t target) {
    struct btb_entry *set = btb_set(btb, pc);
    btb_promote(set, btb_last_way(btb, set), (struct btb_entry){btb_name(btb, pc, kind), target});
}
