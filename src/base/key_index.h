/* Finds the items of an array by their first eight bytes, which are distinct keys. It takes 8 to 16 bytes an item where
 * a map takes 32 to 96, and so suits arrays that grow with a program. A zeroed index is empty. */
#pragma once

#include "base/random.h"
#include "base/util.h"

#include <string.h>

struct key_index {
    uint32_t *slots; /* an item's place plus one; open addressing, at most half full */
    size_t capacity;
};

#define KEY_ABSENT UINT32_MAX

static inline size_t key_index_home(const struct key_index *index, uint64_t key) {
    return mix64(key) & (index->capacity - 1);
}

static inline uint64_t key_at(const void *items, size_t item_size, size_t place) {
    uint64_t key;
    memcpy(&key, (const char *)items + place * item_size, sizeof key);
    return key;
}

/* The place of the item with this key, or KEY_ABSENT. */
static inline uint32_t key_index_find(const struct key_index *index, const void *items, size_t item_size,
                                      uint64_t key) {
    if (UNLIKELY(!index->slots))
        return KEY_ABSENT;
    for (size_t i = key_index_home(index, key); index->slots[i]; i = (i + 1) & (index->capacity - 1))
        if (key_at(items, item_size, index->slots[i] - 1) == key)
            return index->slots[i] - 1;
    return KEY_ABSENT;
}

/* Takes in the last of `count` items; it must know the others. */
void key_index_add(struct key_index *index, const void *items, size_t item_size, size_t count);
/* Starts again, after items were moved or removed. */
void key_index_rebuild(struct key_index *index, const void *items, size_t item_size, size_t count);
void key_index_free(struct key_index *index);
