/* Gives equal blocks the same id in every chunk and thread. Once it is full, new blocks get id 0, which keeps the
 * memory of the reader and of its consumers bounded. A zeroed catalogue is empty. */
#pragma once

#include "base/map.h"
#include "trace/native/bytes.h"

struct catalogue {
    struct map offset_by_hash;
    struct bytes entries;
    uint32_t count;
};

/* `code` is the block as code_put wrote it. */
uint32_t catalogue_id(struct catalogue *catalogue, uint64_t pc, const uint8_t *code, size_t size);
void catalogue_free(struct catalogue *catalogue);
