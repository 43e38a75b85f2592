/* Statistics as tables. A model counts in plain uint64_t fields made from a stats.def, and ratios are formulas that
 * run at report time. Counters only add up, so instances, intervals and weighted regions combine by arithmetic.
 *
 *     STAT(misses, "accesses", "Demand accesses that took an MSHR")
 *     STAT_ARRAY(latency_histogram, 256, "reads", "Reads by latency")
 *
 * Expand with STAT_FIELD and STAT_ARRAY_FIELD for the struct, and with STAT_ROW and STAT_ARRAY_ROW for the table. */
#pragma once

#include "base/util.h"

struct stat_counter {
    const char *name;
    size_t offset;
    size_t length; /* 1 for a counter; an array feeds formulas and charts and is not reported by itself */
    const char *unit, *meaning;
};

#define STAT_FIELD(name, ...) uint64_t name;
#define STAT_ARRAY_FIELD(name, length, ...) uint64_t name[length];
#define STAT_ROW(type, name, ...) {#name, offsetof(type, name), 1, __VA_ARGS__},
#define STAT_ARRAY_ROW(type, name, ...) {#name, offsetof(type, name), __VA_ARGS__},

/* What the counters were measured over. */
struct stat_span {
    double instructions; /* of the owning core, or of all cores for a shared part or a total */
    double seconds;      /* simulated; 0 in cache-only mode */
};

struct stat_formula {
    const char *name;
    double (*value)(const void *counters, const struct stat_span *span);
    const char *unit, *meaning;
};

/* Both arrays end with a null name; either may be NULL. */
struct stat_table {
    const struct stat_counter *counters;
    const struct stat_formula *formulas;
    size_t bytes; /* of the struct of counters */
};

/* Named values in the order they were added. A zeroed list is empty. */
struct stat_list {
    struct stat_value {
        char *name;
        bool whole;
        uint64_t count; /* when whole */
        double value;   /* always */
    } * values;
    size_t count, capacity;
};

void stat_list_add_count(struct stat_list *list, const char *name, uint64_t count);
void stat_list_add_real(struct stat_list *list, const char *name, double value);
/* Adds a table's counters and formulas as "PREFIX.name", or as "name" when the prefix is empty. */
void stat_list_add_table(struct stat_list *list, const char *prefix, const struct stat_table *table,
                         const void *counters, const struct stat_span *span);
/* NULL if absent. */
const struct stat_value *stat_list_find(const struct stat_list *list, const char *name);
void stat_list_free(struct stat_list *list);
