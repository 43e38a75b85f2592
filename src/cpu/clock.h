/* What a core asks of the clock that steps it. */
#pragma once

#include "cpu/core.h"

/* Returns the core's place. */
unsigned core_clock_add(struct core_clock *clock, struct core *core);
void core_clock_wake(struct core_clock *clock, unsigned place, tick_t when);
tick_t core_clock_wake_time(const struct core_clock *clock, unsigned place);
