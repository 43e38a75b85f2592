#include "base/key_index.h"

#include "base/memory.h"

#include <stdlib.h>

enum { LEAST_SLOTS = 16, LOOK_AHEAD = 16 };

static void insert(struct key_index *index, uint64_t key, size_t place) {
    size_t i = key_index_home(index, key);
    while (index->slots[i])
        i = (i + 1) & (index->capacity - 1);
    index->slots[i] = (uint32_t)place + 1;
}

void key_index_add(struct key_index *index, const void *items, size_t item_size, size_t count) {
    if (2 * count > index->capacity)
        key_index_rebuild(index, items, item_size, count);
    else
        insert(index, key_at(items, item_size, count - 1), count - 1);
}

/* The keys are in the items, so the old slots can go before the new ones come. */
void key_index_rebuild(struct key_index *index, const void *items, size_t item_size, size_t count) {
    free(index->slots);
    index->capacity = round_up_to_power_of_two(max_u64(2 * count, LEAST_SLOTS));
    index->slots = allocate(index->capacity, sizeof *index->slots);
    for (size_t place = 0; place < count; place++) {
        if (place + LOOK_AHEAD < count)
            __builtin_prefetch(&index->slots[key_index_home(index, key_at(items, item_size, place + LOOK_AHEAD))]);
        insert(index, key_at(items, item_size, place), place);
    }
}

void key_index_free(struct key_index *index) {
    free(index->slots);
    *index = (struct key_index){0};
}
