/* Fetch gives each entry the cycle in which it can be dispatched. It runs ahead of the clock until it
 * meets a full queue, a miss or a mispredicted branch. */
#pragma once

#include "cpu/pipeline.h"

/* Each may start a wait instead. */
void fetch_marked(struct core *core, struct entry *entry);
void fetch_refill(struct core *core);

/* One rounding passes over the rest of a cycle, whether that is full or the entry starts a group. */
static ALWAYS_INLINE uint64_t fetch_slot(const struct core *core, const struct entry *entry) {
    uint64_t slot = core->fetch.slot, rounding = core->timing.fetch_rounding[entry->notes.marks & MARK_NEW_GROUP];
    return slot_from(max_u64(slot, (slot + rounding) & -(uint64_t)RATE_PLACES), core->window.now);
}

static ALWAYS_INLINE bool fetch_has_room(const struct core *core) {
    return core->fetch.cursor < core->window.next + core->fetch.reach;
}

static ALWAYS_INLINE void fetch_run(struct core *core) {
    struct fetch *fetch = &core->fetch;
    while (fetch_has_room(core)) {
        struct entry *entry = entry_at(core, fetch->cursor);
        if (UNLIKELY(fetch->cursor >= fetch->refill_at)) {
            fetch_refill(core);
        } else if (UNLIKELY(entry->notes.marks & (MARKS_FOR_FETCH & ~MARK_NEW_GROUP))) {
            fetch_marked(core, entry);
        } else {
            uint64_t slot = fetch_slot(core, entry);
            entry->ready += slot_cycle(slot);
            fetch->slot = slot + 1;
            fetch->cursor++;
        }
    }
}

/* Returns false, for the caller to pass on. */
static inline bool fetch_wait_for(struct core *core, enum fetch_wait wait) {
    core->fetch.wait = wait;
    core->fetch.reach = 0;
    return false;
}

/* Ends a wait; the next fetch is in that cycle or later. */
static inline void fetch_resume(struct core *core, uint64_t cycle) {
    struct fetch *fetch = &core->fetch;
    fetch->wait = FETCH_RUNNING;
    fetch->wake = NEVER;
    fetch->slot = slot_from(fetch->slot, cycle);
    fetch->reach = core->timing.fetch_queue;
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
