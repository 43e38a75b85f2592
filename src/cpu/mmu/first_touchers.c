#include "cpu/mmu/first_touchers.h"

static ALWAYS_INLINE void touch(struct first_touchers *touchers, uint64_t address, unsigned core) {
    uint64_t page = address >> touchers->page_bits, *recent = &touchers->recent[page % TOUCHERS_RECENT];
    if (LIKELY(*recent == page + 1))
        return;
    *recent = page + 1;
    if (!map_find(&touchers->cores, page))
        *map_insert(&touchers->cores, page) = core;
}

void first_touchers_add(struct first_touchers *touchers, const struct batch *batch, unsigned core) {
    for (size_t i = 0; i < batch->block_count; i++) {
        const struct block *block = &batch->blocks[i];
        touch(touchers, block->code->pc, core);
        touch(touchers, block->code[block->length - 1].pc, core);
    }
    for (size_t i = 0; i < batch->address_count; i++)
        touch(touchers, batch->addresses[i], core);
}

void first_touchers_free(struct first_touchers *touchers) {
    map_free(&touchers->cores);
}

bool first_toucher_is_another(struct first_touchers *touchers, uint64_t address, unsigned core) {
    const uint64_t *first = map_find(&touchers->cores, address >> touchers->page_bits);
    return first && *first != core;
}
