/* Turns the streams of one part back into blocks and addresses. No content of the streams is trusted. */
#pragma once

#include "trace/native/catalogue.h"
#include "trace/native/layout.h"
#include "trace/source.h"

enum {
    BATCH_BLOCKS = 1024,
    BATCH_ADDRESSES = 4096, /* a batch ends with the block that reaches this */
    BATCH_ADDRESS_ROOM = BATCH_ADDRESSES + BLOCK_MAX_ADDRESSES + 8,
};

struct batch_storage {
    uint64_t units;
    struct block blocks[BATCH_BLOCKS];
    uint16_t slots[BATCH_ADDRESS_ROOM];
    uint64_t addresses[BATCH_ADDRESS_ROOM];
    uint64_t times[BATCH_ADDRESS_ROOM];
};

struct decoder;

/* The streams must outlive it, and be followed by STREAM_PADDING bytes. NULL if the part's code is malformed. */
struct decoder *decoder_create(const struct part_summary *summary, const struct cursor *streams, uint32_t version,
                               const struct trace_info *info, struct catalogue *catalogue);
/* Harmless on NULL. */
void decoder_free(struct decoder *decoder);

/* Sets the batch's records to the next 1 to `most` blocks. Fails if the streams are malformed. */
bool decoder_next(struct decoder *decoder, uint64_t most, struct batch_storage *storage, struct batch *batch);
/* Whether the streams are used up, and held as many units as the directory said. */
bool decoder_finished(const struct decoder *decoder);
