#include "trace/native/catalogue.h"

#include "base/random.h"

#include <stdlib.h>

enum { MAX_BLOCKS = (1 << 16) - 1, MAX_BYTES = 7 << 20 };

/* The block's bytes follow it. */
struct entry {
    uint64_t pc;
    uint32_t id, size;
};

static uint64_t hash_of(uint64_t pc, const uint8_t *code, size_t size) {
    uint64_t hash = mix64(pc), word;
    for (; size >= sizeof word; code += sizeof word, size -= sizeof word) {
        memcpy(&word, code, sizeof word);
        hash = mix64(hash + word);
    }
    for (word = 0; size; size--)
        word = word << 8 | *code++;
    return hash + word;
}

uint32_t catalogue_id(struct catalogue *catalogue, uint64_t pc, const uint8_t *code, size_t size) {
    struct entry entry;
    uint64_t hash = hash_of(pc, code, size);
    const uint64_t *offset = map_find(&catalogue->offset_by_hash, hash);
    if (offset) {
        const uint8_t *stored = catalogue->entries.data + *offset;
        memcpy(&entry, stored, sizeof entry);
        return entry.pc == pc && entry.size == size && memcmp(stored + sizeof entry, code, size) == 0 ? entry.id : 0;
    }
    if (catalogue->count == MAX_BLOCKS || catalogue->entries.size > MAX_BYTES)
        return 0;
    *map_insert(&catalogue->offset_by_hash, hash) = catalogue->entries.size;
    entry = (struct entry){pc, ++catalogue->count, (uint32_t)size};
    put_bytes(&catalogue->entries, &entry, sizeof entry);
    put_bytes(&catalogue->entries, code, size);
    return entry.id;
}

void catalogue_free(struct catalogue *catalogue) {
    map_free(&catalogue->offset_by_hash);
    free(catalogue->entries.data);
}
