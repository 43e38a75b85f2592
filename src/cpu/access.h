/* Data accesses: the inline hit, and the way through the MMU and the cache for those that must wait. */
#pragma once

#include "cpu/pipeline.h"

static inline unsigned bytes_in_line(const struct core *core, const struct access *access) {
    return (unsigned)min_u64(access->size,
                             core->timing.data_line_mask + 1 - (access->address & core->timing.data_line_mask));
}

/* The cache may schedule events, so a stretch must give it the time, and then look at the horizon again. */
static inline bool access_ask_for_hit(struct core *core, uint64_t physical, uint64_t address, uint64_t pc,
                                      enum packet_cause cause, uint64_t cycle) {
    if (lease_is_denied(core->data_leases, physical))
        return false;
    struct event_queue *queue = core->component.queue;
    tick_t horizon = queue->horizon;
    queue->now = core->window.now * core->timing.period;
    bool hit = core->data_hits(core->ports[PORT_DATA].peer, physical, address, pc, cause, cycle * core->timing.period);
    if (UNLIKELY(queue->horizon != horizon))
        core->stretch.limit = 0;
    return hit;
}

enum attempt { ATTEMPT_UNTRANSLATED, ATTEMPT_TRANSLATED, ATTEMPT_HIT };

/* Whether a hit may be decided now: the access is soon, and within one line. */
static ALWAYS_INLINE bool can_be_early(const struct core *core, uint64_t address, unsigned size, uint64_t cycle,
                                       uint64_t now) {
    return LIKELY(cycle <= now + LOOKAHEAD) && LIKELY((address ^ (address + size - 1)) <= core->timing.data_line_mask);
}

/* The part of access_attempt that makes no call. */
static ALWAYS_INLINE enum attempt access_attempt_leased(struct core *core, uint64_t address, uint64_t *physical,
                                                        enum packet_cause cause, unsigned size, uint64_t cycle,
                                                        uint64_t now) {
    if (UNLIKELY(!can_be_early(core, address, size, cycle, now) ||
                 !mmu_try_shortcut(core->mmu, MMU_DATA, address, physical)))
        return ATTEMPT_UNTRANSLATED;
    return lease_hit(core->data_leases, *physical, cause, cycle * core->timing.period) ? ATTEMPT_HIT
                                                                                       : ATTEMPT_TRANSLATED;
}

/* Tries all of an access for `cycle`, now or soon, as a hit. It goes on from what an earlier attempt achieved. */
static ALWAYS_INLINE enum attempt access_attempt(struct core *core, enum attempt earlier, uint64_t address,
                                                 uint64_t *physical, uint64_t pc, enum packet_cause cause,
                                                 unsigned size, uint64_t cycle) {
    if (UNLIKELY(!can_be_early(core, address, size, cycle, core->window.now)))
        return earlier;
    if (earlier == ATTEMPT_UNTRANSLATED && UNLIKELY(!mmu_try(core->mmu, MMU_DATA, address, physical)))
        return earlier;
    return lease_hit(core->data_leases, *physical, cause, cycle * core->timing.period) ||
                   access_ask_for_hit(core, *physical, address, pc, cause, cycle)
               ? ATTEMPT_HIT
               : ATTEMPT_TRANSLATED;
}

/* An access of that instruction or store, for the caller to fill in. It is made in that cycle, and its owner is told
 * when it is done. */
struct access *access_defer(struct core *core, uint64_t number, uint64_t cycle);
/* Wakes a parked instruction in that cycle. */
void agenda_add_instruction(struct core *core, uint64_t number, uint64_t cycle);
/* Does what has fallen due, and what a port can now take. */
void agenda_run(struct core *core);
uint64_t agenda_next(const struct core *core);

extern const struct port_ops data_port_ops;
