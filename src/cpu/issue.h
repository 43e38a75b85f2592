/* The general path: any instruction, whether or not its operands' times are known. Dispatch's quick paths are short
 * cuts through it. An instruction that cannot be timed yet is parked, with an edge from each thing that it waits for.
 */
#pragma once

#include "cpu/stores.h"

/* Each takes over the newest instruction: one that is not of a quick shape, */
void issue_general(struct core *core, uint64_t number);
/* one of a quick shape that could not be timed at once, */
void issue_park_compute(struct core *core, uint64_t number);
void issue_park_access(struct core *core, uint64_t number, struct memory_order order);
/* or a quick load that has issued but did not hit. */
void issue_await_load(struct core *core, uint64_t number, bool translated, uint64_t physical);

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
    core->window.floor_cause = cause;
}

/* An in-order core dispatches nothing that could issue before this instruction. */
static inline void issue_keep_order(struct core *core, uint64_t issued) {
    hold_dispatch(core, issued - core->timing.issue_delay, STALL_DEPENDENCE);
}
