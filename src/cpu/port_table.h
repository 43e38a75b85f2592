/* The port table: the micro-ops that each class of work becomes, and the ports on which each may run.
 *
 * A machine file gives a row for each class, such as `divide_uops = p1/7`. A row left at `auto` gets ports of its own,
 * as many as `alus` and its kin say.
 *
 * The back end never picks a port. A cycle's micro-ops can all be given one exactly when no set of ports is wanted by
 * more of them than it has ports (Hall's theorem). So each set that matters gets a counter, and all the counters share
 * one word: a single addition then tests a micro-op against the whole table. */
#pragma once

#include "cpu/config.h"

enum work {
#define WORK(name, NAME, ...) WORK_##NAME,
#include "cpu/work.def"
#undef WORK
    WORK_COUNT,
};

enum { MAX_ROW_UOPS = 4 };

/* The first demands are those of the rows' micro-ops; see demand_of. Only those wait in the issue queue. */
enum {
    DEMAND_NOTHING = WORK_COUNT * MAX_ROW_UOPS, /* renaming does all its work */
    /* A port but no issue slot, for the further accesses of an instruction that is not split. */
    DEMAND_EXTRA_LOAD,
    DEMAND_EXTRA_STORE,
    DEMAND_COUNT,
};

/* Above its counters of ports, a cycle's word counts the micro-ops that leave the issue queue then. */
enum { LEAVING_SHIFT = 50 };
#define LEAVES_QUEUE (UINT64_C(1) << LEAVING_SHIFT)

/* What a micro-op needs in order to issue. */
struct demand {
    uint64_t first_cycle;  /* added to the word of the cycle in which it issues */
    uint64_t later_cycles; /* added to those of the rest of its occupancy */
    uint64_t occupancy;    /* cycles for which it keeps its port */
};

struct port_table {
    /* Each counter has a guard bit on top, and starts so high that going over its limit sets that bit. */
    uint64_t empty_cycle, guards;
    struct demand demands[DEMAND_COUNT];
    uint8_t row_lengths[WORK_COUNT];
    uint16_t latencies[WORK_COUNT]; /* of a whole row */
};

static inline unsigned demand_of(enum work work, unsigned place_in_row) {
    return work * MAX_ROW_UOPS + place_in_row;
}

/* `section` names the keys in the error. */
bool port_table_build(struct port_table *table, const struct core_config *config, const char *section,
                      struct error *error);
