#include "base/map.h"

#include "base/memory.h"

#include <stdlib.h>

static struct map_slot *free_slot(struct map *map, uint64_t key) {
    size_t i = map_home(map, key);
    while (map->slots[i].key)
        i = (i + 1) & (map->capacity - 1);
    return &map->slots[i];
}

static void grow(struct map *map) {
    struct map old = *map;
    map->capacity = old.capacity ? 2 * old.capacity : 16;
    map->slots = allocate(map->capacity, sizeof *map->slots);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].key)
            *free_slot(map, old.slots[i].key) = old.slots[i];
    free(old.slots);
}

uint64_t *map_insert(struct map *map, uint64_t key) {
    map->count++;
    if (!key) {
        map->has_zero = true;
        map->zero_value = 0;
        return &map->zero_value;
    }
    if (2 * map->count > map->capacity)
        grow(map);
    struct map_slot *slot = free_slot(map, key);
    *slot = (struct map_slot){.key = key};
    return &slot->value;
}

void map_remove(struct map *map, uint64_t key) {
    uint64_t *value = map_find(map, key);
    if (!value)
        return;
    map->count--;
    if (!key) {
        map->has_zero = false;
        return;
    }
    /* Later entries of the run move back into the hole, so that no search stops short of them. */
    size_t mask = map->capacity - 1, hole = (size_t)(CONTAINER_OF(value, struct map_slot, value) - map->slots);
    for (size_t i = (hole + 1) & mask; map->slots[i].key; i = (i + 1) & mask) {
        if (((i - map_home(map, map->slots[i].key)) & mask) >= ((i - hole) & mask)) {
            map->slots[hole] = map->slots[i];
            hole = i;
        }
    }
    map->slots[hole] = (struct map_slot){0};
}

bool map_next(const struct map *map, size_t *cursor, struct map_slot *slot) {
    while (*cursor < map->capacity) {
        *slot = map->slots[(*cursor)++];
        if (slot->key)
            return true;
    }
    *slot = (struct map_slot){.value = map->zero_value};
    return (*cursor)++ == map->capacity && map->has_zero;
}

void map_free(struct map *map) {
    free(map->slots);
    *map = (struct map){0};
}
