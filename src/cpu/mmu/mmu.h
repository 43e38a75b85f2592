/* One core's translation: first-level TLBs, a second-level TLB, the page walker, and page placement. */
#pragma once

#include "cpu/mmu/config.h"
#include "kernel/port.h"
#include "trace/source.h"

enum mmu_side { MMU_FETCH, MMU_DATA, MMU_SIDES };

struct mmu;

/* Cores that share a space get equal physical addresses, whatever the order in which they run. */
struct mmu *mmu_create(const struct placement *placement, const struct mmu_config *config,
                       const struct trace_info *info, uint8_t core, uint8_t space, bool shares_space);

/* The fast path. On a first-level hit, which takes no time, it counts the access and returns true; otherwise it
 * changes nothing. With the TLBs off it always succeeds, unless a first touch has a cost. */
bool mmu_try(struct mmu *mmu, enum mmu_side side, uint64_t virtual_address, uint64_t *physical);
/* Takes PACKET_TRANSLATE for `virtual_address` after mmu_try has failed, and answers with `address` filled in. */
struct port *mmu_port(struct mmu *mmu, enum mmu_side side);
/* Connects to the first-level data cache. */
struct port *mmu_walk_port(struct mmu *mmu);
/* Translates with no timing, filling the TLBs and sending any walk through the caches' functional path. */
uint64_t mmu_translate_functional(struct mmu *mmu, enum mmu_side side, uint64_t virtual_address);
