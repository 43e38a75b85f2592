/* The settings of the memory controllers, as a machine file gives them. */
#pragma once

#include "base/param.h"

enum dram_hash { DRAM_HASH_NONE, DRAM_HASH_XOR };
enum dram_scheduler { DRAM_FR_FCFS, DRAM_BANK_FCFS, DRAM_FCFS, DRAM_BOOKING, DRAM_BY_PLUGIN };
enum dram_arbiter { DRAM_OLDEST, DRAM_ROUND_ROBIN };
enum dram_page_policy { DRAM_PAGE_OPEN, DRAM_PAGE_CLOSED, DRAM_PAGE_ADAPTIVE };
enum dram_refresh { DRAM_REFRESH_STAGGERED, DRAM_REFRESH_TOGETHER, DRAM_REFRESH_PER_BANK, DRAM_REFRESH_OFF };
enum dram_drain { DRAM_DRAIN_WATERMARK, DRAM_DRAIN_BATCH };

struct dram_config {
#define PARAM PARAM_FIELD
#include "dram/params.def"
#undef PARAM
#define TIMING(name, meaning) PARAM_FIELD_TEXT(name)
#include "dram/timings.def"
#undef TIMING
};

extern const struct param dram_params[];

/* Whether a key overrides a figure of the standard, rather than describing the controller or the board. */
bool dram_key_is_the_parts(const char *name);
