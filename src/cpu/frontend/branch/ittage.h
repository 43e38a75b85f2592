/* ITTAGE (Seznec, JWAC 2011): TAGE's tables with a target in each entry. The BTB's last target stands in for its
 * untagged table. As in recent cores, the history is the path of taken branches. */
#pragma once

#include "cpu/frontend/branch/config.h"
#include "cpu/frontend/branch/tagged.h"

struct ittage {
    union tagged_entry *entries; /* a counter is the confidence in the target */
    uint64_t *targets;           /* the one untagged slot holds the BTB's */
    struct tagged_lookup lookup; /* of the latest prediction */
    uint64_t predicted;
    struct {
        uint64_t random;
        int8_t prefer_alternate; /* to a target with no confidence, from 0 up */
        struct tagged_tables tables;
    } state;
};

struct ittage *ittage_create(struct component *owner, const struct branch_config *config);
uint64_t ittage_predict(struct ittage *ittage, uint64_t pc, uint64_t last_target);
/* Learns the true target of the branch last predicted. */
void ittage_learn(struct ittage *ittage, uint64_t target);

static inline void ittage_note_taken(struct ittage *ittage, uint64_t pc, uint64_t target) {
    tagged_note_branch(&ittage->state.tables, pc + 2 * target);
}
