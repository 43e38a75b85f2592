#include "noc/stats.h"

const char *const direction_names[DIRECTIONS] = {"east", "west", "south", "north", "local"};

#define RATIO(function, type, numerator, denominator)                                                                  \
    static double function(const void *counters, const struct stat_span *span) {                                       \
        (void)span;                                                                                                    \
        const struct type *stats = counters;                                                                           \
        return ratio((double)stats->numerator, (double)stats->denominator);                                            \
    }

RATIO(packet_latency, noc_stats, total_latency_cycles, packets)
RATIO(hops, noc_stats, total_hops, packets)
RATIO(accepted_rate, noc_stats, flits, node_cycles)
RATIO(east_use, noc_link_stats, east_flits, router_cycles)
RATIO(west_use, noc_link_stats, west_flits, router_cycles)
RATIO(south_use, noc_link_stats, south_flits, router_cycles)
RATIO(north_use, noc_link_stats, north_flits, router_cycles)
RATIO(local_use, noc_link_stats, local_flits, router_cycles)

static const struct stat_counter counters[] = {
#define STAT(...) STAT_ROW(struct noc_stats, __VA_ARGS__)
#include "noc/stats.def"
#undef STAT
    {0},
};

static const struct stat_formula formulas[] = {
    {"packet_latency_cycles", packet_latency, "cycles", "Mean network cycles from creation to the tail's arrival"},
    {"hops", hops, "links", "Mean router-to-router links that a packet crossed"},
    {"accepted_rate", accepted_rate, "flits/node/cycle", "Flits delivered, for each node and network cycle"},
    {0},
};

static const struct stat_counter link_counters[] = {
#define STAT(...) STAT_ROW(struct noc_link_stats, __VA_ARGS__)
#include "noc/link_stats.def"
#undef STAT
    {0},
};

static const struct stat_formula link_formulas[] = {
    {"east_use", east_use, "share", "Cycles in which the link to the next column carried a flit"},
    {"west_use", west_use, "share", "Cycles in which the link to the column before carried a flit"},
    {"south_use", south_use, "share", "Cycles in which the link to the next row carried a flit"},
    {"north_use", north_use, "share", "Cycles in which the link to the row before carried a flit"},
    {"local_use", local_use, "share", "Cycles in which the link to the router's own node carried a flit"},
    {0},
};

const struct stat_table noc_stat_table = {counters, formulas, sizeof(struct noc_stats)};
const struct stat_table noc_link_stat_table = {link_counters, link_formulas, sizeof(struct noc_link_stats)};
