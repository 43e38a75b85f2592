/* Takes records from the source and prepares them for fetch. Nothing here depends on the time. */
#pragma once

#include "cpu/pipeline.h"

/* Reads ahead of dispatch, as far as it may. A bad trace fails the run. */
void reader_fill(struct core *core);

/* Moves the cursor on to a block, or to NULL at a marker, which reader_take_marker then gives. The end of the units
 * that the core may take is a MARKER_END. */
bool reader_seek(struct core *core, const struct block **block, struct error *error);
struct marker reader_take_marker(struct core *core);
/* How many of the block's records, at most `most`, may be taken from the cursor. */
size_t reader_available(const struct core *core, const struct block *block, uint64_t most);
/* Passes that many records and their addresses. */
void reader_skip(struct core *core, const struct block *block, size_t count);

/* The uop's marks for the fetch block, line and decoded window that it lies in. */
unsigned reader_place(struct core *core, const struct uop *uop);
/* After a restore: reads a fresh source up to where the core had got. */
bool reader_catch_up(struct core *core, struct error *error);
