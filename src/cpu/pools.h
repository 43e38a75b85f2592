/* Registers and load entries are taken at dispatch and given back at commit, so which instruction must commit before
 * another can be dispatched follows from program order alone. Each pool lists its takers in a stretch of one array. */
#pragma once

#include "cpu/pipeline.h"

#include <string.h>

/* Returns the instruction whose commit leaves `count` entries free. It notes the first `most` takers whatever the
 * count, which spares a branch. */
static ALWAYS_INLINE uint64_t pool_take(uint64_t *takers, struct pool *pool, uint64_t count, unsigned most,
                                        uint64_t number) {
    uint64_t first = pool->end, end = pool->end = first + count, size = pool->size;
    for (unsigned i = 0; i < most; i++)
        takers[first + i] = number;
    return (takers - 1)[end - size];
}

/* Makes sure that as many instructions as the reader reads at once can take from each pool. */
static inline void pools_make_room(struct core *core) {
    for (uint64_t kind = 0; kind < POOL_COUNT; kind++) {
        struct pool *pool = &core->reader.pools[kind];
        uint64_t start = kind * core->pool_stretch, kept = pool->size + 1;
        if (pool->end + (core->timing.read_ahead + 1) * MAX_DESTINATIONS < start + core->pool_stretch)
            continue;
        memmove(&core->takers[start], &core->takers[pool->end - kept], kept * sizeof *core->takers);
        pool->end = start + kept;
    }
}
