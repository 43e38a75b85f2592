/* A core's statistics, and the tables that name them. */
#pragma once

#include "base/stats.h"
#include "cpu/retirement.h"

struct core;

#define STAT STAT_FIELD
struct core_stats {
#include "cpu/stats.def"
};

struct branch_stats {
#include "cpu/branch_stats.def"
};
#undef STAT

struct cpi_stats {
    uint64_t instructions, cycles;
    uint64_t shares[STALL_COUNT]; /* slots, scaled so that cores of any width add up */
};

/* What is worked out from the back end's accounts when the statistics are read. */
struct core_reports {
    struct branch_stats branches;
    struct cpi_stats cpi;
    /* The stack's names depend on the machine's caches. */
    struct stat_table cpi_table;
    struct stat_formula cpi_formulas[STALL_COUNT + 1];
    char level_names[MAX_CACHE_LEVELS][32];
};

void core_add_stats(struct core *core);
void core_settle_stats(struct core *core);
