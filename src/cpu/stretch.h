/* Dispatch at its usual pace: an out-of-order core takes quick shapes one after another, and nothing but the front end
 * and the pools holds it back. The stages' state then stays in the host's registers, and all else that dispatch.c tests
 * for each instruction is folded into one last entry and one last cycle. The results are the same. */
#pragma once

#include "cpu/pipeline.h"

static inline bool stretch_can_start(const struct core *core) {
    const struct window *window = &core->window;
    return window->dispatch_slot >= window->past_floor && core->units.vacancies > 0 && window->barrier <= window->now;
}

/* Dispatches from `window.next`, which is before `run_end`. Returns the cycle that the next instruction must wait for,
 * or 0. If that ends the run, `run_end` is cleared and the caller must follow up the newest instruction. */
uint64_t stretch_run(struct core *core, const tick_t *horizon);
