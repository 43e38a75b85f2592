/* Fetch gives each entry the cycle in which it can be dispatched. It runs ahead of the clock until it
 * meets a full queue, a miss or a mispredicted branch. */
#pragma once

#include "cpu/pipeline.h"

/* Each may start a wait instead. */
void fetch_marked(struct core *core, struct entry *entry);
void fetch_refill(struct core *core);

static ALWAYS_INLINE uint64_t fetch_slot(const struct core *core, const struct entry *entry) {
    uint64_t rounding = (uint64_t)(entry->notes.marks & MARK_NEW_GROUP) * (RATE_PLACES - 1);
    return (slot_from(core->fetch.slot, core->window.now) + rounding) & ~rounding;
}

static ALWAYS_INLINE void fetch_run(struct core *core) {
    struct fetch *fetch = &core->fetch;
    while (fetch->room > 0) {
        struct entry *entry = entry_at(core, fetch->cursor);
        if (UNLIKELY(fetch->cursor >= fetch->refill_at)) {
            fetch_refill(core);
        } else if (UNLIKELY(entry->notes.marks & (MARKS_FOR_FETCH & ~MARK_NEW_GROUP))) {
            fetch_marked(core, entry);
        } else {
            uint64_t slot = fetch_slot(core, entry);
            entry->ready += slot_cycle(slot);
            fetch->slot = slot_after(&core->timing.fetch, slot);
            fetch->cursor++;
            fetch->room--;
        }
    }
}

/* Returns false, for the caller to pass on. */
static inline bool fetch_wait_for(struct core *core, enum fetch_wait wait) {
    core->fetch.wait = wait;
    core->fetch.room = INT32_MIN;
    return false;
}

/* Ends a wait; the next fetch is in that cycle or later. */
static inline void fetch_resume(struct core *core, uint64_t cycle) {
    struct fetch *fetch = &core->fetch;
    fetch->wait = FETCH_RUNNING;
    fetch->wake = NEVER;
    fetch->slot = slot_from(fetch->slot, cycle);
    fetch->room = (int64_t)(core->window.next + core->timing.fetch_queue - fetch->cursor);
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
