#include "dram/config.h"

const struct param dram_params[] = {
#define PARAM(...) PARAM_ROW(struct dram_config, __VA_ARGS__)
#include "dram/params.def"
#define TIMING(name, meaning) PARAM(name, TEXT, "auto", 0, 0, "clocks or a time", meaning)
#include "dram/timings.def"
#undef TIMING
#undef PARAM
    {0},
};
