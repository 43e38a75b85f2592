/* The entries of the ROB, the register files and the load queue, which dispatch takes and commit gives back. They are
 * given back only when dispatch runs out. */
#pragma once

#include "cpu/pipeline.h"

static ALWAYS_INLINE bool pools_overflow(uint64_t used) {
    return used & (UINT64_MAX / UINT16_MAX * POOL_FULL);
}

struct room {
    uint64_t used, dispatch_slot;
};

/* Gives back the entries of the oldest instructions before `end` until `used` fits, and holds dispatch until they are
 * free. Those that are free by then follow at once, so a window with room to spare seldom comes here. If there are too
 * few, the result still overflows. */
static ALWAYS_INLINE struct room make_room(struct core *core, struct room room, uint64_t end) {
    const struct entry *entries = core->entries, *entry;
    uint64_t number = core->window.freed, mask = core->mask;
    do {
        if (number == end) {
            core->window.freed = number;
            return room;
        }
        entry = &entries[number++ & mask];
        room.used -= entry->uop->takes.word;
    } while (pools_overflow(room.used));
    const struct timing *timing = &core->timing;
    uint64_t free_in = slot_cycle(&timing->commit, entry->commit_slot) + timing->release_latency;
    room.dispatch_slot = slot_from(&timing->dispatch, room.dispatch_slot, free_in);
    uint64_t cycle = slot_cycle(&timing->dispatch, room.dispatch_slot);
    uint64_t too_late = slot_from(&timing->commit, 0, cycle + 1 - timing->release_latency);
    const struct entry *first = &entries[number & mask], *last = first + side_by_side(core, number, end);
    for (entry = first; entry < last && entry->commit_slot < too_late; entry++)
        room.used -= entry->uop->takes.word;
    core->window.freed = number + (uint64_t)(entry - first);
    return room;
}
