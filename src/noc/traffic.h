/* Drives a network alone with synthetic packets. In each cycle each node makes a packet with probability rate / flits,
 * and queues it without limit. The packets made in a window after the warm-up are followed to their delivery. */
#pragma once

#include "noc/noc.h"
#include "noc/stats.h"

enum traffic_pattern { PATTERN_UNIFORM, PATTERN_TRANSPOSE, PATTERN_BITCOMP, PATTERN_HOTSPOT, PATTERN_COUNT };
extern const char *const traffic_pattern_names[PATTERN_COUNT];

struct traffic_setup {
    enum traffic_pattern pattern;
    double rate; /* flits per node per cycle, above 0 and at most 1 */
    uint64_t flits, seed;
    uint64_t warmup, window; /* cycles; a window of 0 is chosen to hold enough packets */
    uint64_t hotspot;        /* a node */
    double hotspot_share;    /* of the packets; the others are uniform */
    /* Asked every few hundred cycles, unless NULL; the run fails if it does. */
    bool (*go_on)(struct error *error);
};

struct traffic_result {
    double rate;
    uint64_t window, cycles;                    /* measured, and simulated in all */
    uint64_t packets, all_flits;                /* measured packets that arrived, and flits of any packet that did */
    bool drained;                               /* if not, the latency leaves out packets that were still waiting */
    double latency, hops;                       /* means over `packets` */
    uint64_t worst_latency;                     /* cycles */
    double accepted_rate;                       /* in the window */
    double link_use[NOC_MAX_NODES][DIRECTIONS]; /* in the window; zero for a crossbar */
};

bool traffic_run(const struct noc_config *config, const struct traffic_setup *setup, struct traffic_result *result,
                 struct error *error);

/* The highest rate, in steps of 0.005, whose mean latency is at most three times that of a nearly empty network.
 * It ignores the setup's own rate. */
bool traffic_find_saturation(const struct noc_config *config, const struct traffic_setup *setup, double *rate,
                             struct error *error);
/* Whether the network clearly carried less than it was offered. */
bool traffic_is_saturated(const struct traffic_result *result);

/* Whether the router has a link in that direction. */
bool traffic_has_link(const struct noc_config *config, unsigned node, enum direction direction);
void traffic_add_stats(struct stat_list *list, const struct traffic_result *result);
void traffic_add_link_stats(struct stat_list *list, const struct noc_config *config,
                            const struct traffic_result *result);
