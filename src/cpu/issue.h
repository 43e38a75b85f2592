/* Resumes parked instructions: books their units, starts their accesses, and tells those that wait for them. This is
 * the general path, which times any instruction; dispatch's quick paths are short cuts through it. */
#pragma once

#include "cpu/stores.h"

/* Takes a parked instruction that waits for nothing as far as it can go. */
void issue_resume(struct core *core, uint64_t number);

/* One of the instruction's accesses has its data. */
void issue_take_data(struct core *core, uint64_t number, uint64_t cycle, unsigned level);
/* What a list of edges waited for happens in `cycle`. */
void issue_wake_waiters(struct core *core, uint32_t edges, uint64_t cycle);
/* Takes the woken instructions as far as they can go, oldest first. */
void issue_resume_woken(struct core *core);

static inline void issue_wake(struct core *core, uint64_t place) {
    core->woken[place / 64] |= UINT64_C(1) << place % 64;
    core->window.woken++;
}

/* For a load that kept its issue queue entry. */
static inline void issue_leave_queue(struct core *core, uint64_t cycle) {
    units_book(&core->units, max_u64(min_u64(cycle, core->window.now + BOOKING_REACH), core->units.swept),
               LEAVES_QUEUE);
}

static inline void hold_dispatch(struct core *core, uint64_t cycle, enum stall cause) {
    delay_dispatch(core, cycle);
    core->window.floor = cycle;
    core->window.past_floor = max_u64(core->window.past_floor, slot_from(&core->timing.dispatch, 0, cycle + 1));
    core->window.floor_cause = cause;
}

/* An in-order core dispatches nothing that could issue before this instruction. */
static inline void issue_keep_order(struct core *core, uint64_t issued) {
    hold_dispatch(core, issued - core->timing.issue_delay, STALL_DEPENDENCE);
}
