/* Groups intervals into phases as SimPoint 3 does (Hamerly, Perelman, Lau and Calder, JILP 2005): k-means, with the
 * fewest clusters whose Bayesian information criterion comes within 10% of the best seen. */
#pragma once

#include "analysis/phases/intervals.h"
#include "analysis/phases/phases.h"

enum { CLUSTERS_MAX = 100 };

struct cluster_options {
    unsigned max_clusters;
    bool exactly; /* that many, if the intervals differ enough */
    uint64_t seed;
};

/* There must be an interval. Fills `phases`, and `labels` with each interval's place in that list. */
void intervals_cluster(const struct intervals *intervals, const struct cluster_options *options, struct phases *phases,
                       uint8_t *labels);
