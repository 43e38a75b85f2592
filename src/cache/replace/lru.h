/* Least recently used, laid open so that a cache can inline it. Each line holds the value of a clock at its last use;
 * a hit is then two stores and no search, for any number of ways. */
#pragma once

#include "cache/replace/registry.h"

enum { LRU_WRITE_HITS };

/* Whether a hit with this cause makes the line the most recently used. A fill always does. */
static inline bool lru_promotes(const struct strata_context *context, uint8_t cause) {
    return context->settings[LRU_WRITE_HITS] || (cause != STRATA_STORE && cause != STRATA_WRITEBACK);
}

/* `index` is set * ways + way. */
static inline void lru_touch(const struct strata_context *context, size_t index) {
    ((uint64_t *)context->line_state)[index] = ++*(uint64_t *)context->state;
}

static inline uint32_t lru_oldest(const struct strata_context *context, uint32_t set) {
    const uint64_t *used = (const uint64_t *)context->line_state + (size_t)set * context->ways;
    uint64_t earliest = used[0];
    uint32_t oldest = 0;
    for (uint32_t way = 1; way < context->ways; way++) {
        oldest = used[way] < earliest ? way : oldest;
        earliest = used[way] < earliest ? used[way] : earliest;
    }
    return oldest;
}

/* The hooks, for policies that also order lines by a time stamp. */
const char *lru_plan(const struct strata_context *context, struct strata_sizes *sizes);
uint32_t lru_victim(const struct strata_context *context, const struct strata_access *access);
void lru_fill(const struct strata_context *context, const struct strata_access *access);
