/* The rule behind the CPI stack, which a profile applies too. */
#pragma once

#include "cpu/pipeline.h"

/* Splits the empty slots before an entry's commit: until it could have committed had it run at once, the ROB was empty
 * and the front end is to blame; the rest is its own wait. */
static ALWAYS_INLINE void charge(const struct core *core, const struct entry *entry, uint64_t *slots, unsigned marks,
                                 struct charge charges[MAX_CHARGES]) {
    uint64_t width = core->timing.commit.width, own = entry->commit_slot;
    uint64_t front_end = min_u64(max_u64((entry->dispatched + core->timing.shortest_stay) * width, *slots), own);
    uint64_t walk_end = front_end;
    if (marks & MARK_MISSED_TLB)
        walk_end = min_u64(max_u64(core->parked[entry - core->entries].translated * width, front_end), own);
    bool found_no_room = entry->dispatched > entry->ready && !(marks & MARK_HELD_BACK);
    unsigned front = entry->notes.front ^ ((entry->notes.front ^ STALL_DISPATCH) & -(unsigned)found_no_room);
    charges[0] = (struct charge){front_end - *slots, front};
    charges[1] = (struct charge){walk_end - front_end, STALL_TRANSLATION};
    charges[2] = (struct charge){own - walk_end, entry->notes.back};
    *slots = own + 1;
}
