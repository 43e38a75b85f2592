/* The wrong path after a mispredicted branch, which no trace holds.
 *
 * Its instructions are rebuilt from the blocks in the code cache. Its addresses come from the trace's own future, by
 * value numbering: from a little before the branch, each value on either path gets a number that is a hash of its
 * operation and of its operands' numbers. Two equal numbers mean equal values. So a wrong-path load whose address has
 * the number of a right-path load's reads that load's address, however the paths part and meet in between. A branch
 * that matches in the same way goes where the predictor sends its match.
 *
 * The other loads' addresses are guessed from the habits of the same instruction on the right path:
 * - if it keeps a steady distance from the load before it, as a field of a structure does, it does so here;
 * - if it has a steady stride, it goes on with that;
 * - if the right path forms another address from the same registers, it lies beside that one;
 * - otherwise it is taken to hit if its next right-path access would. If that would miss, it misses too, but uselessly:
 *   as far on the other side of its last address, within the range of those that it has had. */
#pragma once

#include "cpu/frontend/frontend.h"

enum {
    WRONG_PATH_PAST = 64,   /* micro-ops before the branch from which values are numbered */
    WRONG_PATH_MARGIN = 96, /* how much further than the wrong path the right one is numbered */
    WRONG_PATH_REACH = 4096,
};
enum { MEMORY_VALUE_BITS = 7, MATCH_BITS = 11, OFFSET_BITS = 10, HABIT_BITS = 8 };

/* Follows the blocks that fetch would go through. */
struct path {
    uint64_t pc; /* of the next block */
    uint64_t returns[4];
    uint32_t depth, steps;
};

/* Returns the next block and moves past it, going as fetch has lately guessed. NULL if it has never been seen. */
const struct code_block *path_next(struct path *path, struct code_cache *cache);

enum address_source {
    ADDRESS_UNKNOWN,
    ADDRESS_FROM_TRACE,
    ADDRESS_GUESSED,
};

/* For a load. If it misses at `address`, what it really asks for is at `on_miss`. */
struct wrong_address {
    uint64_t address, on_miss;
    enum address_source source;
};

/* The numbers of what registers and memory hold on one path. */
struct values {
    uint32_t registers[UOP_REGISTER_COUNT];
    struct stored_value {
        uint32_t place, value;
    } memory[1 << MEMORY_VALUE_BITS];
};

struct wrong_path {
    struct path path;
    uint64_t origin;   /* the first micro-op that is numbered; distances count from it */
    uint64_t numbered; /* the first micro-op of the right path that has no number yet */
    uint64_t length;   /* micro-ops so far */
    uint64_t trained;  /* the habits have learnt from the micro-ops before this */
    uint32_t walk;     /* counts the wrong paths, so that the tables need no clearing */

    struct values right, wrong;
    struct last_load {
        uint64_t pc;
        struct wrong_address at;
    } right_load, wrong_load;

    /* By value number: the right path's first access or branch with it. */
    struct match {
        uint32_t number;
        uint16_t walk, distance;
    } matches[1 << MATCH_BITS];
    uint16_t next_of_same_load[WRONG_PATH_REACH];

    struct steady {
        int32_t step;
        uint16_t tag;
        uint8_t confidence;
    } offsets[1 << OFFSET_BITS]; /* by a load's PC and that of the load before */
    struct habit {
        uint64_t pc;
        uint64_t right_address;   /* the last that was numbered */
        uint64_t wrong_address;   /* the last before the branch, or on the wrong path */
        uint64_t lowest, highest; /* of all its right-path addresses */
        struct steady stride;
        uint16_t walk;
        uint16_t next, newest; /* the distances of its right-path accesses: the first unused and the last; or 0 */
    } habits[1 << HABIT_BITS];
};

void wrong_path_begin(struct wrong_path *wrong, const struct frontend *frontend, uint64_t branch, uint64_t first_pc);

/* The right path must have been read up to this micro-op before the next block is asked for, if it can be. */
static inline uint64_t wrong_path_needs(const struct wrong_path *wrong) {
    return wrong->origin + WRONG_PATH_PAST + wrong->length + WRONG_PATH_MARGIN;
}

/* The wrong path's next block, or NULL. Each load's place in `addresses` is filled in. */
const struct code_block *wrong_path_next(struct wrong_path *wrong, struct frontend *frontend,
                                         struct wrong_address addresses[MAX_BLOCK_UOPS]);
