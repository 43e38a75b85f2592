/* Cache-only mode: feeds traces through the caches' functional path, with no cores, events or time. */
#pragma once

#include "cpu/functional/counting.h"
#include "cpu/mmu/mmu.h"

/* What stands in for one core. It calls the caches' ports, and is not connected to them. */
struct cache_only_core {
    struct port *fetch, *data;   /* of the first-level caches; equal if unified */
    struct mmu *mmu;             /* NULL uses the trace's addresses as they are, which is fastest */
    struct trace_source *source; /* unread, and the caller's to close */
    uint8_t space;
};

struct cache_only_setup {
    const struct counting_config *counting;
    /* Either every core has a source, or only the first has and its thread T runs on core T % core_count. */
    const struct cache_only_core *cores;
    unsigned core_count;
    struct port *const *caches; /* all of them, upper levels first */
    size_t cache_count;
};

struct cache_only;

/* Copies the setup's arrays. Makes a component for each core, which the simulation owns, with the statistics group
 * "core": instructions, loads and stores. The placement's instance is ignored. */
struct cache_only *cache_only_create(const struct placement *placement, const struct cache_only_setup *setup);
void cache_only_destroy(struct cache_only *driver);

/* After simulation_start: takes up to `units` more from each source. Call it for the warm-up, note the counters, and
 * call it again, in pieces if there is progress to show; the result does not depend on the pieces. */
bool cache_only_run(struct cache_only *driver, uint64_t units, struct error *error);
/* Call it when anything else uses the caches. */
void cache_only_forget(struct cache_only *driver);
/* Whether every source has ended. */
bool cache_only_ended(const struct cache_only *driver);
/* Units taken so far from this core's source. */
uint64_t cache_only_taken(const struct cache_only *driver, unsigned core);
/* Once, before the final counters are read. */
void cache_only_finish(struct cache_only *driver);
