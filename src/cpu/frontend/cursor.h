/* The core's place in its trace.
 *
 * A source may cut its blocks anywhere, and no result may depend on where. So the cursor cuts them anew: a block runs
 * up to a branch, a marker or MAX_BLOCK_LENGTH records, and an iteration of a `rep` instruction stands alone. Most of a
 * source's blocks are like that already, and are then used where they lie. A trace with neither branches nor
 * registers keeps its cuts, since nothing in it spans instructions. */
#pragma once

#include "trace/source.h"

struct cursor {
    struct trace_source *source;
    uint64_t passed; /* records and markers */

    struct batch batch;
    const struct block *block, *blocks_end; /* what is left of the batch */
    const uint64_t *address;
    unsigned offset; /* records already taken from `block` */
    bool marker_passed;

    /* Records that have left their batch, and are not yet passed. */
    struct block gathered;
    bool gathered_all;
    struct instruction code[MAX_BLOCK_LENGTH];
    uint64_t addresses[MAX_BLOCK_LENGTH * MAX_OPERANDS];
};

/* The source's own next block, if the cursor stands at its start; otherwise NULL. It is the cursor's next block too if
 * cursor_gather has once given a block with its id. */
static inline const struct block *cursor_source_block(const struct cursor *cursor) {
    return cursor->block != cursor->blocks_end && !(cursor->offset | cursor->gathered.length) ? cursor->block : NULL;
}

static inline void cursor_pass_source_block(struct cursor *cursor) {
    cursor->passed += cursor->block->length;
    cursor->address += cursor->block->address_count;
    cursor->block++;
}

/* For a reader that takes the source's records where they lie, while nothing is gathered. The first reads batches until
 * one has a block or a marker to give. */
bool cursor_find_work(struct cursor *cursor, struct error *error);
void cursor_pass_source_record(struct cursor *cursor);

/* Puts the next block in `gathered`, and its addresses in `addresses`. It is empty if a marker comes next. It has an
 * id only if it is the whole of one of the source's blocks, and that block would end here wherever it stood. */
bool cursor_gather(struct cursor *cursor, struct error *error);
/* How many of the gathered records go by with that many units, or fewer. */
unsigned cursor_gathered_within(const struct cursor *cursor, uint64_t units);
/* The first `count` of them, as a block. */
struct block cursor_gathered_part(const struct cursor *cursor, unsigned count);
/* Passes the first `count` of them, and returns how many units they were. */
unsigned cursor_pass(struct cursor *cursor, unsigned count);

/* The marker that comes next. A signal names its own thread. */
struct marker cursor_marker(const struct cursor *cursor);
/* The end of the trace stays where it is. */
void cursor_pass_marker(struct cursor *cursor);

/* Takes an unread cursor to where a checkpoint's had passed that much. */
bool cursor_catch_up(struct cursor *cursor, uint64_t passed, struct error *error);
