/* Turns the trace's static instructions into uops, once for each block that has an id. */
#pragma once

#include "cpu/pipeline.h"

struct uop *decode_new_block(struct core *core, const struct block *block);

/* NULL, or one with no uops, if they are not kept. */
static ALWAYS_INLINE const struct cached_block *cached_block(const struct core *core, const struct block *block) {
    return LIKELY(block->id < core->uop_cache.id_capacity) ? &core->uop_cache.blocks[block->id] : NULL;
}

/* The block's uops. Those for which decode_is_passing holds last only until the next call. */
static ALWAYS_INLINE struct uop *decode_block(struct core *core, const struct block *block) {
    const struct cached_block *cached = cached_block(core, block);
    return cached && cached->uops ? cached->uops : decode_new_block(core, block);
}

static inline bool decode_is_passing(const struct core *core, const struct uop *uops) {
    return uops == core->uop_cache.uops;
}

static inline union tally tally_of(const struct uop *uops, size_t count) {
    union tally sum = {.word = 0};
    for (size_t i = 0; i < count; i++)
        sum.word += uops[i].tally.word;
    return sum;
}

/* Gives entries that lie side by side their own copies of their uops. */
void decode_detach(struct core *core, struct entry *first, size_t count);
/* Takes a physical register out of use for each architectural one that the uop is the first to name. */
void decode_note_registers(struct core *core, struct uop *uop);
void uop_cache_free(struct uop_cache *cache);
