/* What cache-only mode asks of a cache beyond accesses, for the counting rules of other tools. None of it is timed. */
#pragma once

#include "cache/cache.h"

bool cache_holds(const struct cache *cache, uint64_t address);
/* Reads the line from below although it is present, as the other part of an access that spans lines and missed. */
void cache_refetch(struct cache *cache, const struct packet *packet);

enum cache_upkeep { UPKEEP_CLEAN, UPKEEP_INVALIDATE };
/* Writes back, or drops unwritten, the lines of these bytes; of the whole cache if `size` is 0. */
void cache_maintain(struct cache *cache, enum cache_upkeep upkeep, uint64_t address, uint64_t size);
