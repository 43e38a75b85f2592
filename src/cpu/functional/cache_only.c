/* Where each trace has got to, and whose turn it is. Several traces take turns a unit at a time; the threads of one
 * trace run in the order in which they were recorded. */
#include "cpu/functional/cache_only.h"

#include "base/memory.h"
#include "cpu/functional/warmer.h"

#include <stdlib.h>

const struct param counting_params[] = {
#define PARAM(...) PARAM_ROW(struct counting_config, __VA_ARGS__)
#include "cpu/functional/counting.def"
#undef PARAM
    {0},
};

static const struct stat_counter counters[] = {
#define STAT(...) STAT_ROW(struct functional_stats, __VA_ARGS__)
#include "cpu/functional/cache_only_stats.def"
#undef STAT
    {0},
};
static const struct stat_table cache_only_stat_table = {counters, NULL, sizeof(struct functional_stats)};

struct stand_in {
    struct component component;
    struct functional_setup setup;
    struct functional walker;
};

struct reader {
    struct cursor cursor;
    uint64_t taken;
    bool ended;
};

struct cache_only {
    struct port **caches;
    size_t cache_count;
    struct stand_in **cores;
    struct reader *readers;
    unsigned core_count, reader_count;
    bool flush_at_end;
};

static void start_up(struct component *component) {
    struct stand_in *core = (struct stand_in *)component;
    functional_init(&core->walker, &core->setup);
}

static void destroy(struct component *component) {
    functional_free(&((struct stand_in *)component)->walker);
}

static void fire(struct component *component, struct event *event) {
    (void)component, (void)event;
}

static void add_stand_in(struct cache_only *driver, struct placement placement, const struct cache_only_setup *setup,
                         unsigned number) {
    static const struct component_ops ops = {.startup = start_up, .fire = fire, .destroy = destroy};
    const struct cache_only_core *parts = &setup->cores[number];
    placement.instance = (int)number;
    struct stand_in *core = driver->cores[number] = component_create(&placement, &ops, sizeof *core);
    core->setup = (struct functional_setup){.owner = &core->component,
                                            .fetch = parts->fetch,
                                            .data = parts->data,
                                            .mmu = parts->mmu,
                                            .caches = driver->caches,
                                            .cache_count = driver->cache_count,
                                            .info = &setup->cores[number % driver->reader_count].source->info,
                                            .rules = *setup->counting,
                                            .core = (uint8_t)number,
                                            .space = parts->space,
                                            .alone = setup->core_count == 1};
    component_add_stats(&core->component, "core", &cache_only_stat_table, &core->walker.stats);
}

struct cache_only *cache_only_create(const struct placement *placement, const struct cache_only_setup *setup) {
    struct cache_only *driver = allocate(1, sizeof *driver);
    unsigned count = driver->core_count = setup->core_count;
    driver->flush_at_end = setup->counting->flush_at_end;
    driver->cache_count = setup->cache_count;
    driver->caches = allocate(setup->cache_count + 1, sizeof(struct port *));
    for (size_t i = 0; i < setup->cache_count; i++)
        driver->caches[i] = setup->caches[i];
    driver->reader_count = count > 1 && setup->cores[1].source ? count : 1;
    driver->readers = allocate(count, sizeof *driver->readers);
    driver->cores = allocate(count, sizeof(struct stand_in *));
    for (unsigned i = 0; i < count; i++) {
        driver->readers[i].cursor.source = setup->cores[i].source;
        add_stand_in(driver, *placement, setup, i);
    }
    return driver;
}

void cache_only_destroy(struct cache_only *driver) {
    if (!driver)
        return;
    free(driver->caches);
    free(driver->cores);
    free(driver->readers);
    free(driver);
}

void warmer_init_for_cache_only(struct warmer *warmer, struct cache_only *driver, unsigned core) {
    functional_init(&warmer->walker, &driver->cores[core]->setup);
    warmer->branch_unit = NULL;
}

void cache_only_forget(struct cache_only *driver) {
    for (unsigned core = 0; core < driver->core_count; core++)
        functional_forget(&driver->cores[core]->walker);
}

static bool take(struct cache_only *driver, unsigned index, uint64_t units, struct error *error) {
    struct reader *reader = &driver->readers[index];
    struct cursor *cursor = &reader->cursor;
    while (!reader->ended) {
        if (cursor->block != cursor->blocks_end) {
            unsigned core = driver->reader_count > 1 ? index : cursor->batch.thread % driver->core_count;
            uint64_t before = units;
            functional_run_batch(&driver->cores[core]->walker, cursor, &units);
            reader->taken += before - units;
            if (cursor->block != cursor->blocks_end)
                break;
        }
        reader->ended = cursor->batch.marker.kind == MARKER_END;
        cursor_pass_marker(cursor);
        if (!cursor_find_work(cursor, error))
            return false;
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
    for (size_t i = 0; driver->flush_at_end && i < driver->cache_count; i++)
        driver->caches[i]->ops->maintain(driver->caches[i], UPKEEP_CLEAN, 0, 0);
}
