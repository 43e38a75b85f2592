/* A growing hash map from 64-bit keys to 64-bit values. A zeroed map is empty. Its layout depends only on the calls
 * made, so walking it gives the same order on every run. */
#pragma once

#include "base/util.h"

struct map_slot {
    uint64_t key, value;
};

/* Open addressing, at most half full. Key 0 marks a free slot, so its value is kept apart. */
struct map {
    struct map_slot *slots;
    size_t capacity, count;
    bool has_zero;
    uint64_t zero_value;
};

static inline size_t map_home(const struct map *map, uint64_t key) {
    key *= UINT64_C(0x9e3779b97f4a7c15);
    return ((key ^ key >> 32) * UINT64_C(0xbf58476d1ce4e5b9)) >> (64 - log2_floor(map->capacity));
}

/* The key's value, or NULL. Any pointer into the map lasts until the next insertion or removal. */
static inline uint64_t *map_find(struct map *map, uint64_t key) {
    if (UNLIKELY(!key))
        return map->has_zero ? &map->zero_value : NULL;
    if (UNLIKELY(!map->slots))
        return NULL;
    for (size_t i = map_home(map, key); map->slots[i].key; i = (i + 1) & (map->capacity - 1))
        if (map->slots[i].key == key)
            return &map->slots[i].value;
    return NULL;
}

/* Has the host start to fetch the slot that a search for the key will read first. GCC deletes calls of a
 * function that only prefetches, so this and any wrapper must be inlined. */
static ALWAYS_INLINE void map_expect(const struct map *map, uint64_t key) {
    if (map->slots)
        __builtin_prefetch(&map->slots[map_home(map, key)]);
}

/* Adds a key that is absent, with the value 0. */
uint64_t *map_insert(struct map *map, uint64_t key);

/* The key's value, added as 0 if it was absent. */
static inline uint64_t *map_at(struct map *map, uint64_t key) {
    uint64_t *value = map_find(map, key);
    return value ? value : map_insert(map, key);
}

void map_remove(struct map *map, uint64_t key);
/* `for (size_t cursor = 0; map_next(map, &cursor, &slot);)` visits every entry. */
bool map_next(const struct map *map, size_t *cursor, struct map_slot *slot);
/* Leaves an empty map. */
void map_free(struct map *map);
