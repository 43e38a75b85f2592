/* DRAM standards as data: a row of figures for each part, and rows of rules that say how far apart commands must be. */
#pragma once

#include "base/util.h"

/* Refresh comes last: only a rank keeps a time for it. */
enum dram_command { DRAM_ACTIVATE, DRAM_PRECHARGE, DRAM_READ, DRAM_WRITE, DRAM_REFRESH, DRAM_COMMAND_COUNT };

enum dram_timing {
    DRAM_NO_TIMING, /* always 0 clocks */
#define TIMING(name, meaning) DRAM_##name,
#include "dram/timings.def"
#undef TIMING
    DRAM_TIMING_COUNT,
};

enum dram_family { DDR3 = 1, DDR4 = 2, DDR5 = 4, LPDDR5 = 8, HBM2 = 16 };

/* The supply in millivolts, then the currents of a whole rank in milliamperes. */
enum dram_current { VDD, IDD0, IDD2N, IDD3N, IDD4R, IDD4W, IDD5, DRAM_CURRENT_COUNT };

struct dram_part {
    enum dram_family family;
    uint32_t tck; /* picoseconds */
    uint32_t bank_groups, banks_per_group, rows, row_size, burst_size;
    uint32_t clocks[DRAM_TIMING_COUNT];
    uint32_t currents[DRAM_CURRENT_COUNT]; /* all 0 if unknown */
};

/* In the order of the `standard` setting's words. */
extern const struct dram_part dram_parts[];

/* Seen from the earlier command's bank. Each of the first three includes those before it. */
enum dram_scope { SAME_BANK, SAME_GROUP, SAME_RANK, OTHER_RANKS, DRAM_SCOPE_COUNT, WHOLE_CHANNEL = DRAM_SCOPE_COUNT };

/* A later command comes at least the sum of `plus`, less `minus`, and `clocks` more after an earlier one. */
struct dram_rule {
    uint8_t families;       /* a bit for each enum dram_family; 0 ends the table */
    uint8_t scope;          /* enum dram_scope */
    uint8_t earlier, later; /* a bit for each enum dram_command */
    uint8_t plus[3], minus; /* enum dram_timing */
    uint8_t clocks;
};

extern const struct dram_rule dram_rules[];

enum { ACTIVATES_IN_WINDOW = 4 }; /* of tfaw */
/* LPDDR5's per-bank refresh names one of eight banks, and of sixteen it refreshes that one and the eighth after it. */
enum { LPDDR5_REFRESH_ROUND = 8 };
