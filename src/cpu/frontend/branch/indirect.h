/* Targets of indirect jumps and calls, indexed by the branch's address, recent outcomes and recent targets. */
#pragma once

#include "cpu/frontend/branch/config.h"

enum { INDIRECT_MAX_PATH = 8 };

struct indirect_table {
    struct indirect_entry {
        uint64_t tag; /* 0 in an empty entry */
        uint64_t target;
    } * entries; /* NULL when there is no table */
    uint64_t tag_mask, history_mask, set_mask;
    unsigned ways, set_bits, pc_shift, path_length, path_step;
    struct {
        struct indirect_entry *set, *entry; /* the entry is NULL if none matched */
        uint64_t tag;
    } latest;
    struct {
        uint64_t history; /* the newest outcome is bit 0 */
        uint64_t path[INDIRECT_MAX_PATH];
        uint64_t random;
    } state;
};

void indirect_init(struct indirect_table *table, struct component *owner, const struct branch_config *config);
/* Returns `otherwise` if it has no prediction. */
uint64_t indirect_predict(struct indirect_table *table, uint64_t pc, uint64_t otherwise);
/* Learns the true target of the branch last predicted. */
void indirect_learn(struct indirect_table *table, uint64_t target);

static inline void indirect_note_outcome(struct indirect_table *table, bool taken) {
    table->state.history = table->state.history * 2 + taken;
}
