/* Fetch gives each entry of the queue the cycle in which it can be dispatched. It runs ahead of the clock until it
 * meets a full queue, a miss or a mispredicted branch. */
#pragma once

#include "cpu/pipeline.h"

/* Fetches an entry that has marks, or refills the queue, or starts to wait. */
void fetch_unusual(struct core *core);

static ALWAYS_INLINE void fetch_run(struct core *core) {
    struct fetch *fetch = &core->fetch;
    while (fetch->cursor < fetch->room) {
        struct fetched *entry = queue_at(core, fetch->cursor);
        if (entry->uop.marks || UNLIKELY(fetch->cursor >= fetch->refill_at)) {
            fetch_unusual(core);
            continue;
        }
        uint64_t slot = rate_slot(core->timing.fetch, fetch->slot, core->window.now);
        entry->ready += rate_cycle(core->timing.fetch, slot);
        fetch->slot = slot + 1;
        fetch->cursor++;
    }
}

/* Ends a wait; the next fetch is in that cycle or later. */
static inline void fetch_resume(struct core *core, uint64_t cycle) {
    struct fetch *fetch = &core->fetch;
    fetch->wait = FETCH_RUNNING;
    fetch->wake = NEVER;
    fetch->slot = rate_slot(core->timing.fetch, fetch->slot, cycle);
    fetch->room = core->window.head + core->timing.fetch_queue;
}

/* The branch that held fetch has its result in that cycle. */
static inline void fetch_redirect(struct core *core, const struct uop *branch, uint64_t completed) {
    uint64_t cycle = completed + core->timing.mispredict_penalty;
    if (core->fetch.stray_cycle >= cycle)
        core->fetch.stray_cycle = NEVER;
    fetch_resume(core, cycle + (branch->leaves_line ? core->config.redirect_line_latency : 0));
}

/* Does what fetch has been waiting until now to do. */
void fetch_serve(struct core *core);

extern const struct port_ops fetch_port_ops;
