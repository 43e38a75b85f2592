/* Where each trace has got to, and whose turn it is. Several traces take turns a unit at a time; the threads of one
 * trace run in the order in which they were recorded. */
#include "base/memory.h"
#include "cache/upkeep.h"
#include "machine/cache_only_planner.h"

#include <stdlib.h>
#include <string.h>

const struct param counting_params[] = {
#define PARAM(...) PARAM_ROW(struct counting_config, __VA_ARGS__)
#include "machine/counting.def"
#undef PARAM
    {0},
};

struct reader {
    struct trace_source *source;
    struct batch batch; /* what is left of it */
    unsigned record;    /* in its first block */
    uint64_t taken;
    bool ended;
};

struct cache_only {
    struct cache_only_setup setup;
    struct counting_config counting;
    struct cache_only_core *parts;
    struct cache **caches;
    struct stand_in **cores;
    struct reader *readers;
    unsigned reader_count;
};

struct cache_only *cache_only_create(const struct placement *placement, const struct cache_only_setup *setup) {
    struct cache_only *driver = allocate(1, sizeof *driver);
    unsigned count = setup->core_count;
    driver->counting = *setup->counting;
    driver->parts = memcpy(allocate(count, sizeof *setup->cores), setup->cores, count * sizeof *setup->cores);
    driver->caches = allocate(setup->cache_count + 1, sizeof(struct cache *));
    for (size_t i = 0; i < setup->cache_count; i++)
        driver->caches[i] = setup->caches[i];
    driver->setup =
        (struct cache_only_setup){&driver->counting, driver->parts, count, driver->caches, setup->cache_count};
    driver->reader_count = count > 1 && setup->cores[1].source ? count : 1;
    driver->readers = allocate(count, sizeof *driver->readers);
    driver->cores = allocate(count, sizeof(struct stand_in *));
    for (unsigned i = 0; i < count; i++) {
        struct placement own = *placement;
        own.instance = (int)i;
        driver->readers[i].source = setup->cores[i].source;
        driver->cores[i] =
            stand_in_create(&own, &driver->setup, &setup->cores[i % driver->reader_count].source->info, i);
    }
    return driver;
}

void cache_only_destroy(struct cache_only *driver) {
    if (!driver)
        return;
    free(driver->parts);
    free(driver->caches);
    free(driver->cores);
    free(driver->readers);
    free(driver);
}

static void run_blocks(struct stand_in *core, struct batch *batch, size_t count) {
    if (core->planner) {
        batch->addresses = planner_run(core, batch->blocks, count, batch->addresses);
        return;
    }
    for (size_t i = 0; i < count; i++)
        batch->addresses = stand_in_run_block(core, &batch->blocks[i], batch->addresses);
}

/* Runs the whole blocks that fit before `end`, or else one record. Returns whether it could run anything. */
static bool advance(struct reader *reader, struct stand_in *core, uint64_t end) {
    struct batch *batch = &reader->batch;
    const struct trace_info *info = &reader->source->info;
    uint64_t room = end - reader->taken;
    if (!reader->record && room / MAX_BLOCK_LENGTH >= batch->block_count && (info->facts & TRACE_HAS_INSTRUCTIONS)) {
        uint64_t before = core->stats.instructions;
        run_blocks(core, batch, batch->block_count);
        reader->taken += core->stats.instructions - before;
        batch->block_count = 0;
        return true;
    }
    size_t whole = 0;
    for (; !reader->record && whole < batch->block_count; whole++) {
        unsigned units = trace_units(info, &batch->blocks[whole]);
        if (units > room)
            break;
        room -= units;
    }
    if (whole) {
        run_blocks(core, batch, whole);
    } else if (room) {
        batch->addresses = stand_in_run_record(core, &batch->blocks->code[reader->record], batch->addresses);
        room--;
        whole = ++reader->record == batch->blocks->length;
        reader->record = whole ? 0 : reader->record;
    } else {
        return false;
    }
    reader->taken = end - room;
    batch->blocks += whole;
    batch->block_count -= whole;
    return true;
}

/* It stops before the next unit, so records that count as none stay with the instruction before them. */
static bool take(struct cache_only *driver, unsigned index, uint64_t units, struct error *error) {
    struct reader *reader = &driver->readers[index];
    uint64_t end = reader->taken + min_u64(units, UINT64_MAX - reader->taken);
    while (!reader->ended) {
        if (reader->batch.block_count) {
            unsigned core = driver->reader_count > 1 ? index : reader->batch.thread % driver->setup.core_count;
            if (!advance(reader, driver->cores[core], end))
                break;
        } else if (reader->batch.marker.kind == MARKER_END) {
            reader->ended = true;
        } else if (!trace_next(reader->source, &reader->batch, error)) {
            return false;
        }
    }
    return true;
}

bool cache_only_run(struct cache_only *driver, uint64_t units, struct error *error) {
    if (driver->reader_count == 1)
        return !units || take(driver, 0, units, error);
    for (; units && !cache_only_ended(driver); units--)
        for (unsigned i = 0; i < driver->reader_count; i++)
            if (!take(driver, i, 1, error))
                return false;
    return true;
}

bool cache_only_ended(const struct cache_only *driver) {
    for (unsigned i = 0; i < driver->reader_count; i++)
        if (!driver->readers[i].ended)
            return false;
    return true;
}

uint64_t cache_only_taken(const struct cache_only *driver, unsigned core) {
    return driver->readers[core].taken;
}

void cache_only_finish(struct cache_only *driver) {
    for (size_t i = 0; driver->counting.flush_at_end && i < driver->setup.cache_count; i++)
        cache_maintain(driver->caches[i], UPKEEP_CLEAN, 0, 0);
}
