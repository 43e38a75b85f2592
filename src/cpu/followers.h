/* The cheap way to park an instruction of a quick shape that waits for the results of one or two others, and nothing
 * else. A follower needs no edges and no `parked`. It joins the list of its younger leader, and when that wakes it,
 * looks at both. Meanwhile its `issued` is the earliest that is known, and its `completed` names the leaders. */
#pragma once

#include "cpu/stores.h"

/* Places in the ring. The one past its end stands for no leader. */
union leaders {
    struct {
        uint16_t first;
        uint16_t second; /* of a store: the store before it, with which it may issue */
        uint16_t store;  /* a store's own place in the store queue */
    };
    uint64_t word;
};

static ALWAYS_INLINE void follower_join(struct core *core, struct entry *follower, struct entry *leader) {
    follower->waiters.next_follower = leader->waiters.first_follower;
    leader->waiters.first_follower = (uint16_t)(follower - core->entries + 1);
}

static ALWAYS_INLINE uint16_t leader_place(const struct core *core, uint64_t time) {
    return (uint16_t)(time & UNRESOLVED ? time & core->mask : core->mask + 1);
}

/* Parks the newest instruction, which may issue from `earliest`, or returns false if it cannot be a follower. `beside`
 * is a store's, from its memory order. */
static ALWAYS_INLINE bool follower_park(struct core *core, struct entry *entry, uint64_t earliest, uint64_t beside,
                                        enum shape shape) {
    const struct uop *uop = entry->uop;
    uint64_t youngest = 0, every = UNRESOLVED;
    int64_t oldest = INT64_MAX; /* as signed numbers, UNRESOLVED times are the least */
#pragma GCC unroll 4
    for (unsigned i = 0; i < QUICK_SOURCES; i++) {
        uint64_t time = core->register_ready[uop->sources[i]];
        every &= time;
        youngest = max_u64(youngest, time);
        oldest = (int64_t)time < oldest ? (int64_t)time : oldest;
        raise_time(&earliest, time);
    }
    uint64_t leader = max_u64(youngest, beside);
    if (every || !(leader & UNRESOLVED) || (shape == SHAPE_STORE && oldest < 0 && (uint64_t)oldest != youngest))
        return false;
    uint64_t number = number_of(core, entry), first = youngest & core->mask, second = (uint64_t)oldest & core->mask;
    uint64_t store = 0;
    if (shape == SHAPE_STORE) {
        first = leader_place(core, youngest);
        second = leader_place(core, beside);
        store = core->store_queue.tail & core->store_mask;
        raise_time(&earliest, beside - 1);
        if (core->store_queue.sent == core->store_queue.tail)
            stores_await(core, number);
        stores_add(core, number, uop->pc, entry->address, uop->size, UNRESOLVED | number);
    }
    entry->issued = earliest;
    entry->completed = UNRESOLVED | store << 32 | second << 16 | first;
    entry->waiters = (struct waiters){0};
    entry->notes.marks |= MARK_FOLLOWS;
    follower_join(core, entry, entry_at(core, leader));
    write_quick_destinations(core, uop, UNRESOLVED | number);
    return true;
}

/* For one that is woken. Raises its `issued`, or returns false having joined the leader that it must still wait for. */
static ALWAYS_INLINE bool follower_is_free(struct core *core, struct entry *follower, enum shape shape) {
    union leaders leaders = {.word = follower->completed};
    struct entry *first = &core->entries[leaders.first], *second = &core->entries[leaders.second];
    if ((first->completed | second->completed) & UNRESOLVED) {
        follower_join(core, follower, first->completed & UNRESOLVED ? first : second);
        return false;
    }
    raise_time(&follower->issued, first->completed);
    raise_time(&follower->issued, second->completed - (shape == SHAPE_STORE));
    return true;
}
