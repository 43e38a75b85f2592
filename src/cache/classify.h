/* Two yardsticks that watch the accesses of a cache: why a miss happened, and how few misses were possible. */
#pragma once

#include "base/map.h"
#include "cache/stats.h"
#include "cache/tags.h"
#include "kernel/probe.h"

enum { CLASSIFIER_HINTS = 2048 };

/* Hill's three classes, from a fully associative cache of the same size and a record of every line seen. */
struct classifier {
    struct tags shadow;
    struct map seen; /* a bit for each line, 64 to an entry */
    uint32_t *hints; /* by the low bits of a line's number: where classifier_hit last found such a line */
    bool fifo;
    struct class_stats stats;
};

void classifier_init(struct classifier *classifier, struct component *owner, uint32_t lines, bool fifo);
enum miss_class classifier_absent(struct classifier *classifier, uint64_t number, bool allocates);
void classifier_count(struct classifier *classifier, enum miss_class kind);

/* Notes an access, and returns the class it has if the real cache missed. */
static inline enum miss_class classifier_access(struct classifier *classifier, uint64_t number, bool allocates) {
    struct tags *shadow = &classifier->shadow;
    const struct line *line = tags_find(shadow, number);
    if (!line)
        return classifier_absent(classifier, number, allocates);
    if (!classifier->fifo)
        tags_touch(shadow, line);
    return MISS_CONFLICT;
}

/* The same for a first-level hit of an LRU cache, which mostly needs no search. */
static ALWAYS_INLINE void classifier_hit(struct classifier *classifier, uint64_t number, bool allocates) {
    struct tags *shadow = &classifier->shadow;
    uint32_t *hint = &classifier->hints[number % CLASSIFIER_HINTS];
    if (LIKELY(shadow->lines[*hint].number == number)) {
        tags_touch(shadow, &shadow->lines[*hint]);
    } else {
        classifier_access(classifier, number, allocates);
        *hint = shadow->narrow ? 0 : shadow->newest[0];
    }
}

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
