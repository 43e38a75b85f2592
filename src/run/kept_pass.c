#include "run/kept_pass.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_RECORDS = 1 << 14 };

static void *copy_of(const void *items, size_t count, size_t size) {
    return items && count ? memcpy(allocate(count, size), items, count * size) : NULL;
}

void kept_pass_add(struct kept_pass *pass, const struct batch *batch) {
    for (size_t i = 0; i < batch->block_count && pass->records <= MOST_RECORDS; i++)
        pass->records += batch->blocks[i].length;
    if (pass->records > MOST_RECORDS) {
        kept_pass_free(pass);
        return;
    }
    struct block *blocks = copy_of(batch->blocks, batch->block_count, sizeof *blocks);
    for (size_t i = 0; blocks && i < batch->block_count; i++)
        blocks[i].code = copy_of(blocks[i].code, blocks[i].length, sizeof *blocks[i].code);
    struct batch copy = *batch;
    copy.blocks = blocks;
    copy.addresses = copy_of(batch->addresses, batch->address_count, sizeof *batch->addresses);
    copy.times = copy_of(batch->times, batch->address_count, sizeof *batch->times);
    APPEND(pass->batches, pass->count, pass->capacity) = copy;
}

bool kept_pass_next(struct kept_pass *pass, struct batch *batch) {
    if (!pass->count)
        return false;
    *batch = pass->batches[pass->next++ % pass->count];
    return true;
}

void kept_pass_free(struct kept_pass *pass) {
    for (size_t i = 0; i < pass->count; i++) {
        const struct batch *batch = &pass->batches[i];
        for (size_t k = 0; k < batch->block_count; k++)
            free((void *)batch->blocks[k].code);
        free((void *)batch->blocks);
        free((void *)batch->addresses);
        free((void *)batch->times);
    }
    free(pass->batches);
    *pass = (struct kept_pass){.records = pass->records};
}
