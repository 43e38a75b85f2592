/* A naive out-of-order core that scans its window every cycle. It shares no code with the real one. It models the
 * rig's caches, oracle disambiguation, and instructions with at most one memory operand. */
#pragma once

#include "core/rig.h"

/* The cycle of the last commit. Which branches are mispredicted is taken from the rig's own run. */
uint64_t oracle_cycles(const struct rig *rig);
