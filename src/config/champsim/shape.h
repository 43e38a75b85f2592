/* What ChampSim's caches and TLBs have in common, with what each generation works out for whatever is left unsaid. */
#pragma once

#include "config/champsim/part.h"

enum role { ROLE_L1I, ROLE_L1D, ROLE_L2C, ROLE_LLC, ROLE_ITLB, ROLE_DTLB, ROLE_STLB, ROLE_COUNT };

struct shape {
    uint64_t sets, ways, look_up, fill, ports, mshrs, requests, prefetches;
};

/* `copies` is how many cores' worth of defaults it gets. */
struct shape shape_take(const struct part *part, enum role role, uint64_t copies, uint64_t line);
