/* Data accesses: the inline hit, and the way through the MMU and the cache for those that must wait. */
#pragma once

#include "cpu/pipeline.h"

static inline unsigned bytes_in_line(const struct core *core, const struct access *access) {
    return (unsigned)min_u64(access->size,
                             core->timing.data_line_mask + 1 - (access->address & core->timing.data_line_mask));
}

/* Whether all of an access for `cycle`, now or soon, hits. Either way it keeps any translation that it made. */
static ALWAYS_INLINE bool access_hits(struct core *core, struct access *access, uint64_t cycle) {
    if (UNLIKELY(cycle > core->window.now + LOOKAHEAD || bytes_in_line(core, access) < access->size))
        return false;
    access->translated = access->translated || mmu_try(core->mmu, MMU_DATA, access->address, &access->physical);
    return access->translated && core->data_hits(core->ports[PORT_DATA].peer, access->physical, access->pc,
                                                 access->cause, access->size, cycle * core->timing.period);
}

/* Makes the access in that cycle, and tells its owner when it is done. */
void access_defer(struct core *core, const struct access *access, uint64_t cycle);
/* Wakes a parked instruction in that cycle. */
void agenda_add_instruction(struct core *core, uint64_t number, uint64_t cycle);
/* Does what has fallen due, and what a port can now take. */
void agenda_run(struct core *core);
uint64_t agenda_next(const struct core *core);

extern const struct port_ops data_port_ops;
