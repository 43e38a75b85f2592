/* Two yardsticks that watch the accesses of a cache: why a miss happened, and how few misses were possible. */
#pragma once

#include "base/map.h"
#include "cache/classify/shadow.h"
#include "cache/stats.h"
#include "cache/tags.h"
#include "kernel/probe.h"

/* Hill's three classes, from a fully associative cache of the same size and a record of every line seen. */
struct classifier {
    struct shadow shadow;
    struct map seen; /* a bit for each line, 64 to an entry */
    struct class_stats stats;
};

void classifier_init(struct classifier *classifier, struct component *owner, uint32_t lines, bool fifo);
/* Notes an access, and returns the class it has if the real cache missed. */
enum miss_class classifier_access(struct classifier *classifier, uint64_t number, bool allocates);
void classifier_count(struct class_stats *stats, enum miss_class kind);

/* Belady's misses with no look-ahead. To hit, a line must keep a way from its last use until now, while one way stays
 * free for the accesses in between. Granting these spans in the order they end, each the way that has been free for
 * the shortest time that suffices, keeps the greatest number of them. */
struct optimum {
    struct map last_use; /* by line, on its set's clock */
    uint64_t *clocks;    /* for each set: its accesses so far */
    uint64_t *free_from; /* for each set, ascending: since when each way but one has been free */
    uint32_t spare_ways;
    struct optimal_stats stats;
};

void optimum_init(struct optimum *optimum, struct component *owner, struct tags_shape shape);
/* Notes an access, and returns whether optimal replacement would hit. */
bool optimum_access(struct optimum *optimum, uint32_t set, uint64_t number);
