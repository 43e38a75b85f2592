/* Runs blocks that come again and again, with the same result as running them record by record. */
#pragma once

#include "machine/cache_only_core.h"

/* NULL unless the core has plain, split first-level caches that nothing but its own accesses can change. */
struct planner *planner_create(const struct stand_in *core);
/* Harmless on NULL. */
void planner_destroy(struct planner *planner);

/* Returns the addresses that follow those it used. */
const uint64_t *planner_run(struct stand_in *core, const struct block *blocks, size_t count, const uint64_t *addresses);
