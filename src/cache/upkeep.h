/* A cache's side of the port's `holds`, `refetch` and `maintain`. */
#pragma once

#include "cache/cache.h"

bool cache_holds(const struct port *port, uint64_t address);
void cache_refetch(struct port *port, const struct packet *packet);
void cache_maintain(struct port *port, enum cache_upkeep upkeep, uint64_t address, uint64_t size);
