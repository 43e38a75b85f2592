/* Saving and restoring are one walk: the same calls copy out of the component, or back into it. */
#pragma once

#include "base/error.h"
#include "base/map.h"

struct snapshot;

bool snapshot_is_restoring(const struct snapshot *snapshot);
void snapshot_bytes(struct snapshot *snapshot, void *state, size_t bytes);
void snapshot_map(struct snapshot *snapshot, struct map *map);
/* Makes the restore fail with this error. Later calls then copy zeros. */
void snapshot_fail(struct snapshot *snapshot, const struct error *error);
/* Saves or restores the length of a growing array. A length that the rest of the file cannot hold fails the restore
 * and comes back as 0. */
void snapshot_count(struct snapshot *snapshot, size_t *count, size_t item_bytes);
