#include "base/memory.h"
#include "kernel/snapshot_internal.h"

#include <string.h>

bool snapshot_is_restoring(const struct snapshot *snapshot) {
    return snapshot->restoring;
}

void snapshot_fail(struct snapshot *snapshot, const struct error *error) {
    if (!snapshot->failed)
        snapshot->failure = *error;
    snapshot->failed = true;
}

static bool has_left(struct snapshot *snapshot, size_t count, size_t item_bytes) {
    if (snapshot->failed)
        return false;
    if (count <= (snapshot->size - snapshot->position) / max_u64(item_bytes, 1))
        return true;
    snapshot->failed = true;
    return error_set(&snapshot->failure, "the saved state ends too soon");
}

void snapshot_bytes(struct snapshot *snapshot, void *state, size_t bytes) {
    if (!bytes)
        return;
    if (!snapshot->restoring) {
        snapshot->bytes = reserve(snapshot->bytes, &snapshot->size, snapshot->position + bytes, 1);
        memcpy(snapshot->bytes + snapshot->position, state, bytes);
    } else if (has_left(snapshot, bytes, 1)) {
        memcpy(state, snapshot->bytes + snapshot->position, bytes);
    } else {
        memset(state, 0, bytes);
        return;
    }
    snapshot->position += bytes;
}

void snapshot_count(struct snapshot *snapshot, size_t *count, size_t item_bytes) {
    snapshot_bytes(snapshot, count, sizeof *count);
    if (snapshot->restoring && !has_left(snapshot, *count, item_bytes))
        *count = 0;
}

/* A search in a map that has no free slot would never end. */
static bool is_sound(const struct map *map) {
    size_t used = 0;
    for (size_t i = 0; i < map->capacity; i++)
        used += map->slots[i].key != 0;
    bool shaped = map->capacity != 1 && !(map->capacity & (map->capacity - 1));
    return shaped && used + map->has_zero == map->count && 2 * used <= map->capacity;
}

/* The slots are copied as they lie, so that a restored map is walked in the same order. */
void snapshot_map(struct snapshot *snapshot, struct map *map) {
    uint64_t has_zero = map->has_zero;
    if (snapshot->restoring)
        map_free(map);
    snapshot_bytes(snapshot, &has_zero, sizeof has_zero);
    snapshot_bytes(snapshot, &map->zero_value, sizeof map->zero_value);
    snapshot_bytes(snapshot, &map->count, sizeof map->count);
    snapshot_count(snapshot, &map->capacity, sizeof *map->slots);
    map->has_zero = has_zero;
    if (snapshot->restoring && map->capacity)
        map->slots = allocate(map->capacity, sizeof *map->slots);
    snapshot_bytes(snapshot, map->slots, map->capacity * sizeof *map->slots);
    if (snapshot->restoring && !is_sound(map)) {
        map_free(map);
        snapshot_fail(snapshot, &(struct error){"a saved table is not sound"});
    }
}
