/* Fetch gives each entry the cycle in which it can be dispatched. It runs ahead of the clock until it
 * meets a full queue, a miss or a mispredicted branch. */
#pragma once

#include "cpu/pipeline.h"

/* Goes as far as it can now, and works out how far dispatch can run before it must call this again. */
void fetch_run(struct core *core);
/* Fetches the entry at the cursor, or starts a wait. */
void fetch_marked(struct core *core, struct entry *entry);

/* One rounding passes over the rest of a cycle, whether that is full or the entry starts a group. */
static ALWAYS_INLINE uint64_t fetch_slot(const struct core *core, const struct entry *entry, uint64_t next_free) {
    uint64_t rounding = core->timing.fetch_rounding[entry->notes.marks & MARK_NEW_GROUP];
    return max_u64(next_free, (next_free + rounding) & -(uint64_t)FETCH_PLACES);
}

static ALWAYS_INLINE uint64_t fetch_slot_now(const struct core *core, const struct entry *entry) {
    return max_u64(fetch_slot(core, entry, core->fetch.slot), core->window.now * FETCH_PLACES);
}

static ALWAYS_INLINE bool fetch_is_plain(const struct entry *entry) {
    return !(entry->notes.marks & (MARKS_FOR_FETCH & ~MARK_NEW_GROUP));
}

static ALWAYS_INLINE void fetch_one_plain(struct core *core, struct entry *entry, uint64_t now) {
    uint64_t slot = max_u64(fetch_slot(core, entry, core->fetch.slot), now * FETCH_PLACES);
    entry->ready += slot / FETCH_PLACES;
    core->fetch.slot = slot + 1;
    core->fetch.cursor++;
}

/* Fetches the entry at the cursor. */
static ALWAYS_INLINE void fetch_one(struct core *core, struct entry *entry) {
    if (fetch_is_plain(entry))
        fetch_one_plain(core, entry, core->window.now);
    else
        fetch_marked(core, entry);
}

static inline bool fetch_has_room(const struct core *core) {
    return core->fetch.cursor < core->window.next + core->fetch.reach;
}

/* Returns false, for the caller to pass on. */
static inline bool fetch_wait_for(struct core *core, enum fetch_wait wait) {
    core->fetch.wait = wait;
    core->fetch.reach = core->window.run_end = 0;
    return false;
}

/* Ends a wait; the next fetch is in that cycle or later. */
static inline void fetch_resume(struct core *core, uint64_t cycle) {
    struct fetch *fetch = &core->fetch;
    fetch->wait = FETCH_RUNNING;
    fetch->wake = NEVER;
    fetch->slot = max_u64(fetch->slot, cycle * FETCH_PLACES);
    fetch->reach = core->timing.fetch_queue;
    core->window.run_end = 0;
}

/* The branch that held fetch has completed. */
static inline void fetch_redirect(struct core *core, const struct entry *branch) {
    uint64_t cycle = branch->completed + core->timing.mispredict_penalty;
    if (core->fetch.stray_cycle >= cycle)
        core->fetch.stray_cycle = NEVER;
    fetch_resume(core, cycle + (branch->notes.marks & MARK_LEAVES_LINE ? core->config.redirect_line_latency : 0));
}

/* Does what fetch has been waiting until now to do. */
void fetch_serve(struct core *core);

extern const struct port_ops fetch_port_ops;
