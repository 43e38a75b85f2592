/* A non-blocking cache: the one model behind every level. It holds tags and states, never data.
 *
 * A core asks a first-level cache's `try_hit`, and otherwise sends PACKET_READ or PACKET_WRITE, each answered by one
 * PACKET_DATA that the core must accept. A core's PACKET_READ with CAUSE_PREFETCH is always accepted and never
 * answered. Caches that are wired port to port must share an event queue. */
#pragma once

#include "base/param.h"
#include "kernel/port.h"
#include "policy/policy.h"

/* In the order of the words in params.def. */
enum cache_index { INDEX_PLAIN, INDEX_HASHED };
enum cache_blocking { BLOCK_MISSES, BLOCK_ALL };
enum cache_inclusion { INCLUSION_NEITHER, INCLUSION_INCLUSIVE, INCLUSION_EXCLUSIVE };
enum cache_write_policy { WRITE_BACK, WRITE_THROUGH, WRITE_DISCARD };
enum cache_throttle { THROTTLE_WAIT, THROTTLE_BELOW, THROTTLE_BOTH };

enum { CACHE_MAX_LINES = 1 << 26 };

struct cache_config {
#define PARAM PARAM_FIELD
#include "cache/params.def"
#undef PARAM
    /* The keys `replacement` and `prefetcher`, set with policy_choose. No replacement policy means LRU. */
    struct policy_choice replacement, prefetcher;
};
extern const struct param cache_params[];

/* "Shared" levels are those that all cores use or that lie across the network. The first keeps any directory. */
enum cache_place { CACHE_PRIVATE, CACHE_LAST_PRIVATE, CACHE_FIRST_SHARED, CACHE_LATER_SHARED };

/* The network endpoints of the level below: a request goes to `first + line_home(address / bytes, count)`.
 * Left zero when the cache is wired straight to it. */
struct cache_route {
    uint16_t first, count;
    uint32_t bytes;
};

/* What a cache's policies may ask about the rest of the machine. */
struct cache_surroundings {
    const void *machine;
    /* These two are NULL with no timing. The second is the bus time that all requests so far take of a DRAM channel. */
    uint64_t (*instructions)(const void *machine, unsigned core);
    tick_t (*memory_time)(const void *machine);
    unsigned cores; /* that use the cache */
};

struct cache_setup {
    const struct cache_config *config; /* copied */
    const struct cache_config *below;  /* NULL above memory */
    unsigned level;                    /* 0 for a cache that cores use directly */
    unsigned upper_ports;              /* one for each core port or cache above, or one for the network */
    enum cache_place place;            /* CACHE_PRIVATE throughout if no level is shared */
    unsigned slices;                   /* of this level; 0 or 1 if it is whole */
    struct cache_route route;
    struct cache_surroundings surroundings;
    uint32_t page_bytes; /* bounds prefetches; 0 means 4 KiB */
    bool coherent;       /* several cores share an address space; equal in all of a machine's caches */
};

/* Checks what the rows' limits cannot: the geometry, the policies, and the fit with the level below. The sections
 * name the keys in the error. */
bool cache_setup_check(const struct cache_setup *setup, const char *section, const char *below_section,
                       struct error *error);

struct cache;

/* The setup must pass its check. Statistics go under the placement's name. */
struct cache *cache_create(const struct placement *placement, const struct cache_setup *setup);
struct component *cache_component(struct cache *cache);
struct port *cache_upper_port(struct cache *cache, unsigned index);
struct port *cache_lower_port(struct cache *cache);

/* Call right after noting the counters that a measured region will be subtracted from. Prefetches that still have no
 * outcome are counted again, as the region's own, so that its outcomes sum. */
void cache_start_measuring(struct cache *cache);
/* The same for one core of a cache that counts by core, once in a run. It does nothing to any other cache. */
void cache_start_measuring_core(struct cache *cache, unsigned core);
/* The share of its lines that have ever been filled, from 0 to 1. A perfect cache gives 1. */
double cache_filled_share(const struct cache *cache);
