/* Saving and restoring are one walk: the same calls copy out of the component, or back into it. */
#pragma once

#include "base/map.h"

struct snapshot;

bool snapshot_is_restoring(const struct snapshot *snapshot);
void snapshot_bytes(struct snapshot *snapshot, void *state, size_t bytes);
void snapshot_map(struct snapshot *snapshot, struct map *map);
