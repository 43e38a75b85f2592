/* Several cores' caches over shared ones, for the coherence tests. */
#pragma once

#include "cache/rig.h"

enum { MAX_CORES = 64, MAX_PRIVATE = 3, MAX_SLICES = 4 };

/* The scrambler delays each packet at random and holds few for each sender, which is as hostile as a network may be. */
enum fabric { FABRIC_WIRES, FABRIC_SCRAMBLER, FABRIC_MESH, FABRIC_CROSSBAR, FABRIC_COUNT };

struct tiles_plan {
    unsigned cores, private_levels, slices; /* wires allow one slice */
    struct cache_config levels[MAX_PRIVATE + 1];
    enum fabric fabric;
    bool coherent;
    uint64_t seed;
};

struct tiles {
    struct tiles_plan plan;
    struct simulation *simulation;
    struct tile {
        struct mock *fetch, *data;
        struct cache *l1i, *levels[MAX_PRIVATE]; /* the first is the data cache */
    } cores[MAX_CORES];
    struct cache *slices[MAX_SLICES];
    struct mock *memories[MAX_SLICES];
    struct agent {
        struct cache *cache;
        uint32_t port;
        uint16_t endpoint;
    } agents[2 * MAX_CORES];
    unsigned agent_count;
    struct cache *caches[MAX_CORES * (MAX_PRIVATE + 1) + MAX_SLICES]; /* upper levels first */
    unsigned cache_count;
};

/* The simulation is started. */
struct tiles *tiles_create(const struct tiles_plan *plan);
void tiles_destroy(struct tiles *tiles);
