/* One core in cache-only mode: it turns records into accesses by the counting rules. */
#pragma once

#include "machine/cache_only.h"

struct stand_in;

/* The simulation owns it. The setup must outlive its use. */
struct stand_in *stand_in_create(const struct placement *placement, const struct cache_only_setup *setup,
                                 const struct trace_info *info, unsigned number);
/* Each returns the addresses that follow those it used. */
const uint64_t *stand_in_run_record(struct stand_in *core, const struct instruction *record, const uint64_t *addresses);
const uint64_t *stand_in_run_blocks(struct stand_in *core, const struct block *blocks, size_t count,
                                    const uint64_t *addresses);
