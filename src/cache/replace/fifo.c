/* First in, first out: LRU that takes no notice of hits. Stamps keep the order right when a line is invalidated. */
#include "cache/replace/lru.h"

const struct strata_replacement replacement_fifo = {
    .policy = {REPLACEMENT_NAMED("fifo"), .summary = "Evict the line filled longest ago", .plan = lru_plan},
    .victim = lru_victim,
    .on_fill = lru_fill,
};
