/* Each node has the group "noc" and, in a mesh, the group "noc.link". */
#pragma once

#include "base/stats.h"

enum direction { EAST, WEST, SOUTH, NORTH, LOCAL, DIRECTIONS };
extern const char *const direction_names[DIRECTIONS];

#define STAT STAT_FIELD
struct noc_stats {
#include "noc/stats.def"
};

struct noc_link_stats {
    union {
        struct {
#include "noc/link_stats.def"
        };
        uint64_t flits[DIRECTIONS];
    };
};
#undef STAT

extern const struct stat_table noc_stat_table, noc_link_stat_table;
