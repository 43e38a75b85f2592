/* The tag arrays and the yardsticks against plain lists. */
#include "base/memory.h"
#include "cache/rig.h"
#include "cache/upkeep.h"

#include <stdlib.h>
#include <string.h>

enum { ACCESSES = 3000, MAX_LINES = 256 };

/* Newest first. */
struct list {
    uint64_t lines[MAX_LINES];
    unsigned count;
};

static bool list_take(struct list *list, uint64_t line) {
    for (unsigned i = 0; i < list->count; i++) {
        if (list->lines[i] == line) {
            memmove(&list->lines[i], &list->lines[i + 1], (--list->count - i) * sizeof line);
            return true;
        }
    }
    return false;
}

static bool list_access(struct list *list, unsigned ways, uint64_t line, bool fifo) {
    struct list before = *list;
    bool hit = list_take(list, line);
    if (hit && fifo) {
        *list = before;
        return true;
    }
    list->count = (unsigned)min_u64(list->count + 1, ways);
    memmove(&list->lines[1], &list->lines[0], (list->count - 1) * sizeof line);
    list->lines[0] = line;
    return hit;
}

static const struct shape {
    unsigned sets, ways;
} shapes[] = {{1, 1}, {4, 1}, {2, 2}, {3, 5}, {2, 16}, {3, 17}, {1, 100}};

static struct column column_of(struct shape shape, const char *more) {
    char *settings = text_format("line=8 ways=%u size=%u %s", shape.ways, 8 * shape.sets * shape.ways, more);
    struct column column = COLUMN(settings);
    free(settings);
    return column;
}

Test(model, lru_and_fifo_equal_a_list_with_invalidations) {
    uint64_t random = 1;
    for (size_t i = 0; i < 2 * COUNT_OF(shapes); i++) {
        struct shape shape = shapes[i / 2];
        bool fifo = i % 2;
        struct column column = column_of(shape, fifo ? "replacement=fifo" : "replacement=lru");
        struct list sets[4] = {0};
        unsigned wrong = 0;
        for (unsigned n = 0; n < ACCESSES; n++) {
            uint64_t line = mix64(random_below(&random, 2 * shape.sets * shape.ways)) >> 3;
            if (random_below(&random, 8) == 0) {
                list_take(&sets[line % shape.sets], line);
                cache_maintain(cache_upper_port(column.levels[0], 0), UPKEEP_INVALIDATE, 8 * line, 8);
            } else {
                bool hit = list_access(&sets[line % shape.sets], shape.ways, line, fifo);
                wrong += (do_now(column.core, load_of(8 * line)) == 0) != hit;
            }
        }
        cr_assert_eq(wrong, 0, "%u sets of %u ways", shape.sets, shape.ways);
        simulation_destroy(column.simulation);
    }
}

/* Evicts the line whose next use is farthest. */
static uint64_t belady_misses(const uint64_t *lines, struct shape shape) {
    struct list sets[4] = {0};
    uint64_t misses = 0;
    for (unsigned n = 0; n < ACCESSES; n++) {
        struct list *set = &sets[lines[n] % shape.sets];
        misses += !list_take(set, lines[n]);
        if (set->count == shape.ways) {
            struct list unseen = *set;
            for (unsigned later = n + 1; later < ACCESSES && unseen.count > 1; later++)
                list_take(&unseen, lines[later]);
            list_take(set, unseen.lines[0]);
        }
        set->lines[set->count++] = lines[n];
    }
    return misses;
}

Test(model, the_bound_and_the_classes_equal_their_definitions) {
    uint64_t random = 2, lines[ACCESSES];
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        struct shape shape = shapes[i];
        unsigned capacity = shape.sets * shape.ways, classes[MISS_CLASS_COUNT] = {0};
        struct column column = column_of(shape, "optimal=on classify=on");
        struct list whole = {0};
        bool seen[3 * MAX_LINES] = {0};
        for (unsigned n = 0; n < ACCESSES; n++) {
            uint64_t line = lines[n] = random_below(&random, 1 + random_below(&random, 3 * capacity));
            bool associative_hit = list_access(&whole, capacity, line, false);
            if (do_now(column.core, load_of(8 * line)) != 0)
                classes[!seen[line] ? MISS_COMPULSORY : associative_hit ? MISS_CONFLICT : MISS_CAPACITY]++;
            seen[line] = true;
        }
        cr_assert_eq(reported(column.levels[0], "optimal_misses"), belady_misses(lines, shape));
        cr_assert_eq(reported(column.levels[0], "compulsory_misses"), classes[MISS_COMPULSORY]);
        cr_assert_eq(reported(column.levels[0], "capacity_misses"), classes[MISS_CAPACITY]);
        cr_assert_eq(reported(column.levels[0], "conflict_misses"), classes[MISS_CONFLICT]);
        simulation_destroy(column.simulation);
    }
}

Test(model, latency_buckets_tile_the_numbers) {
    for (unsigned bucket = 1; bucket < LATENCY_BUCKETS; bucket++) {
        cr_assert_eq(latency_bucket(latency_bucket_start(bucket)), bucket);
        cr_assert_eq(latency_bucket(latency_bucket_start(bucket) - 1), bucket - 1);
    }
    cr_assert_eq(latency_bucket(UINT64_MAX), LATENCY_BUCKETS - 1);
}

/* Lines that move up from an exclusive cache, or that an inclusive one takes back, would leave any cache. */
Test(model, a_fully_associative_cache_has_no_conflict_misses) {
    static const char *const machines[][2] = {
        {"size=256 ways=4 classify=on", "size=512 ways=8 classify=on inclusion=exclusive"},
        {"size=256 ways=4 classify=on", "size=384 ways=6 classify=on inclusion=inclusive"}};
    for (size_t i = 0; i < COUNT_OF(machines); i++) {
        struct column column = COLUMN(machines[i][0], machines[i][1]);
        for (uint64_t n = 0, random = 3; n < ACCESSES; n++)
            do_now(column.core, load_of(64 * random_below(&random, 1 + random_below(&random, 30))));
        for (unsigned level = 0; level < 2; level++) {
            cr_assert_gt(reported(column.levels[level], "capacity_misses"), 100);
            cr_assert_eq(reported(column.levels[level], "conflict_misses"), 0);
            cr_assert_eq(reported(column.levels[level], "access_cycles"), 0, "untimed accesses take no time");
        }
        simulation_destroy(column.simulation);
    }
}
