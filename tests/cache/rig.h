/* Builds caches for tests, from settings written as "size=1KiB ways=2". */
#pragma once

#include "cache/internal.h"
#include "support/mock.h"

#include <criterion/criterion.h>

struct cache_config config_from(const char *settings);
/* Checks the setup, then creates it at 1 GHz. */
struct cache *cache_from(struct simulation *simulation, const char *name, int instance, struct cache_setup setup);
/* Its counters, brought up to date. */
const struct cache_stats *stats_of(struct cache *cache);
/* One of the statistics that it reports. */
double reported(struct cache *cache, const char *name);
bool holds(struct cache *cache, uint64_t address);

/* A requester, a column of private caches, and a memory that answers in 100 cycles. */
enum { COLUMN_MAX = 3, MEMORY_CYCLES = 100 };
struct column {
    struct simulation *simulation;
    struct mock *core, *memory;
    struct cache *levels[COLUMN_MAX];
};

/* The settings of each level, from the first. The simulation is started. */
#define COLUMN(...) column_create((const char *[COLUMN_MAX + 1]){__VA_ARGS__})
struct column column_create(const char *const *levels);

struct packet load_of(uint64_t address);
struct packet store_of(uint64_t address);
struct packet prefetch_of(uint64_t address);
/* Sends it at the next cycle and runs until all is quiet. Returns the cycles until its answer, or 0 for none. */
uint64_t time_alone(struct mock *core, struct packet packet);
/* The same on the functional path. Returns the level that served it. */
unsigned do_now(struct mock *core, struct packet packet);
/* The cycle of a mock's `index`th packet. */
uint64_t cycle_received(const struct mock *mock, size_t index);
size_t count_kind(const struct packet_log *log, enum packet_kind kind);
