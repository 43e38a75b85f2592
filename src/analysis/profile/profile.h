/* A run's costs by instruction, source line, function, data object and call path. Each code view sums to the run's own
 * totals. The profile owns all that it points at. */
#pragma once

#include "analysis/profile/costs.h"
#include "run/run.h"

/* Without a line table, each instruction is a line. Data rows hold the misses, and the cycles lost beyond the first
 * cache, to translation and to the store buffer. */
enum profile_view { VIEW_FUNCTIONS, VIEW_LINES, VIEW_INSTRUCTIONS, VIEW_DATA, VIEW_COUNT };

/* A symbol's key is OBJECT_SYMBOLS plus its index. */
enum object_key { OBJECT_OTHER, OBJECT_CODE, OBJECT_SYMBOLS };

struct profile_row {
    uint64_t pc;    /* the lowest address of its code or data */
    uint64_t owner; /* the first address of its function, or the key of its object */
    uint64_t cycles;
    uint64_t costs : 56; /* in the profile's `packed` */
    uint64_t input : 8;
};
_Static_assert(MACHINE_MAX_CORES <= 256, "an input's number fits in a row");

struct profile_rows {
    struct profile_row *items;
    size_t count, capacity;
};

#define NO_CALLER UINT32_MAX
enum { PROFILE_MOST_PATHS = 1 << 17 }; /* for each input; past this, a new chain is cut back to its last call */

/* One function reached by one chain of calls. Callers come before their callees. */
struct call_path {
    /* Its `cycles` are its own, and its `costs` include its callees'. Both are zero for a recursive call, whose costs
     * stay with the outermost one. */
    struct profile_row callee;
    uint64_t site; /* the address of the call */
    uint64_t calls;
    uint32_t caller;
};

struct profile {
    char *cost_names[COST_COUNT]; /* "cycles.dram", "l2.misses.conflict"; NULL for one that this machine lacks */
    unsigned cache_count;
    struct costs total;
    struct profile_rows views[VIEW_COUNT]; /* most cycles first */
    struct call_path *paths;               /* only if asked for */
    size_t path_count;
    bool cut_paths; /* there were more than PROFILE_MOST_PATHS */
    struct packed_costs packed;
    struct symbols *symbols; /* of each input */
    size_t input_count;
};

/* Names are "" where they are unknown. It may point into itself, so do not copy it. */
struct location {
    const char *name; /* of the function or object; without symbols, the function's address */
    const char *module, *file;
    const char *function_file;        /* where the function starts; `file` differs in inlined code */
    const struct source_file *source; /* of `file`, or NULL */
    uint32_t line;
    char address[sizeof "0x" + 16];
};

struct costs profile_row_costs(const struct profile *profile, const struct profile_row *row);
void profile_locate(const struct profile *profile, enum profile_view view, const struct profile_row *row,
                    struct location *at);

/* Turns on the miss classes that a profile shows. The configuration must be checked before, and again after. */
void profile_prepare_machine(struct machine_config *config);

struct profiler;

enum profile_flag {
    PROFILE_CALL_PATHS = 1 << 0,
    PROFILE_IF_POSSIBLE = 1 << 1, /* a run with no core leaves the profile empty, and does not fail */
};

/* Fills the zeroed profile when the observed run finishes. */
struct profiler *profiler_create(struct profile *profile, unsigned flags);
struct run_observer *profiler_observer(struct profiler *profiler);
void profiler_destroy(struct profiler *profiler);

void profile_free(struct profile *profile);
