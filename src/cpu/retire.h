/* Commit slots are worked out ahead of the clock. Retiring follows behind it: it counts what has really committed,
 * charges every empty slot to a cause, tells the probes, and fires the events that wait for an instruction count. */
#pragma once

#include "cpu/pipeline.h"

void retire_add_stats(struct core *core);
/* Counts the instructions before `end`, which must all have committed. */
void retire_until(struct core *core, uint64_t end);
/* Works out when the next count event can fall due, after the count or the commit cursor has changed. */
void retire_plan(struct core *core);
void retire_fire_due(struct core *core);
/* Brings the reported statistics up to now. */
void retire_settle(struct core *core);

static inline void retire_notice_new_count(struct core *core) {
    if (UNLIKELY(core->commit_events.due != core->retire.planned_for))
        retire_plan(core);
}
