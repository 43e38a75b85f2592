/* The program's code as far as it has been read, decoded a block at a time.
 *
 * A block is decoded once and then found again by its source's id, or else by a hash of its records. Wrong paths find
 * blocks by their first PC. When the cache is full it forgets everything; that depends on the trace alone. */
#pragma once

#include "base/map.h"
#include "cpu/frontend/decode.h"
#include "kernel/snapshot.h"

/* Decoding stops once a block has this many micro-ops or segments, and the rest becomes a block of its own. */
enum { USUAL_BLOCK_UOPS = 200, MAX_BLOCK_UOPS = USUAL_BLOCK_UOPS + MAX_INSTRUCTION_UOPS };
enum { USUAL_BLOCK_SEGMENTS = 126, MAX_BLOCK_SEGMENTS = USUAL_BLOCK_SEGMENTS + 2 };

/* The micro-ops of a block whose instructions end in one fetch block, line and decoded window. */
struct segment {
    uint64_t address;
    uint16_t end; /* counted from the block's first micro-op */
    uint16_t slots;
    uint16_t marks; /* enum bundle_mark: what dispatch waits for before it, and fetch after it */
    bool fetched;   /* false for records that have no PC */
};

struct code_block {
    uint64_t pc, last_pc;
    uint64_t fall_through; /* 0 until it is known */
    uint64_t target;       /* where its branch last went when taken; 0 if it has not been */
    uint32_t first_uop, first_segment;
    uint16_t uop_count, segment_count;
    uint8_t length, instructions; /* its records, and those of them that regions count */
    uint8_t branch, branch_length;
    uint8_t guesses; /* the directions that fetch last guessed for its branch, the newest in bit 0 */
    bool repeats, is_string_move;
};

struct code_extent {
    size_t blocks, uops, segments;
    uint64_t generation; /* how often the cache has forgotten everything */
};

struct code_cache {
    struct decoder decoder;
    uint64_t segment_mask; /* the offset in the finest of the fetch block, the line and the decoded window */

    /* Block 0 is the latest of those that are not kept. */
    struct code_block *blocks;
    struct uop *uops;
    struct segment *segments;
    struct code_extent used;
    size_t block_capacity, uop_capacity, segment_capacity;
    struct map by_hash, by_pc;
    uint32_t *by_id; /* 0 if unknown */
    size_t id_capacity;

    /* Registers that the trace has named, which hold an entry of their pool for good. */
    struct {
        bool registers[REGISTER_COUNT];
        uint16_t counts[POOL_COUNT];
    } named;
};

void code_cache_init(struct code_cache *cache, struct decoder decoder, uint64_t segment_mask);
void code_cache_free(struct code_cache *cache);
void code_cache_checkpoint(struct code_cache *cache, struct snapshot *snapshot);

/* The part of an earlier extent that the cache still holds. */
struct code_extent code_cache_kept_since(const struct code_cache *cache, struct code_extent before);
/* A mirror decodes nothing, and finds blocks only by their PC. To follow its cache, it is extended, the new blocks are
 * copied in, and then they are indexed. */
struct code_cache code_cache_mirror(const struct code_cache *cache);
void code_cache_extend(struct code_cache *mirror, struct code_extent extent);
void code_cache_index_since(struct code_cache *mirror, struct code_extent before);

/* What its runs have taught a block, which is all that changes in it. */
struct lesson {
    uint64_t fall_through, target;
    uint32_t block;
    uint8_t guesses;
};

static inline struct lesson code_cache_lesson(const struct code_cache *cache, uint32_t index) {
    const struct code_block *block = &cache->blocks[index];
    return (struct lesson){block->fall_through, block->target, index, block->guesses};
}

/* Each of these returns a pointer that lasts until the next code_cache_decode. */

/* The decoded form of the first `length` records of a block from cursor_gather, or of as many of them as fit. */
struct code_block *code_cache_decode(struct code_cache *cache, const struct block *block, unsigned length);

static inline struct code_block *code_cache_by_id(const struct code_cache *cache, uint32_t id) {
    return id < cache->id_capacity && cache->by_id[id] ? &cache->blocks[cache->by_id[id]] : NULL;
}

/* The block last decoded of those that start there, or NULL. */
static inline const struct code_block *code_cache_at(struct code_cache *cache, uint64_t pc) {
    const uint64_t *index = map_find(&cache->by_pc, pc);
    return index ? &cache->blocks[*index] : NULL;
}
