/* What translation counts. */
#pragma once

#include "base/stats.h"

#define STAT STAT_FIELD
struct tlb_stats {
#include "cpu/mmu/tlb_stats.def"
};

struct walker_stats {
#include "cpu/mmu/walker_stats.def"
};
#undef STAT

struct mmu_stats {
    uint64_t first_touches, faults;
};

extern const struct stat_table tlb_stat_table, walker_stat_table, mmu_stat_table;
