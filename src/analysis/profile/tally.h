/* What the profiler gathers during a run, before it is merged and sorted into a profile. Until then, the costs of
 * stalls are in shares of a cycle. */
#pragma once

#include "analysis/profile/profile.h"
#include "base/key_index.h"

#define FUNCTION_UNKNOWN UINT64_MAX

enum { SITE_HINTS = 1 << 18 };

/* The costs that most commits add to. A site holds them itself, with stalls in slots, until they outgrow 16 bits. */
enum column {
    COLUMN_INSTRUCTIONS,
    COLUMN_LOADS,
    COLUMN_STORES,
    COLUMN_LOAD_CYCLES,
    COLUMN_BASE,
    COLUMN_FETCH,
    COLUMN_DISPATCH,
    COLUMN_DEPENDENCE,
    COLUMN_UNITS,
    COLUMN_FIRST_LEVEL,
    COLUMN_COUNT,
};

/* One instruction of the program. */
struct site {
    uint64_t pc;
    uint64_t function; /* its first address */
    uint32_t costs;    /* a list of the tally's, with all that is not in the columns */
    uint16_t columns[COLUMN_COUNT];
};

struct data_object {
    uint64_t key; /* enum object_key */
    uint32_t costs;
};

struct call_node {
    uint64_t key; /* a hash of its caller, site and function */
    uint64_t site, function;
    uint64_t calls, instructions, shares;
    uint32_t caller;
    uint32_t home; /* itself or, for a recursive call, the node further up that has the same function */
};

/* One program's; its threads share it. */
struct program_tally {
    struct symbols symbols;   /* a copy, as a mix reopens its sources */
    uint64_t shares_per_slot; /* of the slots in the sites' columns */
    uint64_t cycles;          /* that its cores counted */
    double scale;             /* of the counts, if they are a sample's; otherwise 0 */
    struct cost_lists lists;
    struct site *sites; /* in the order they were met; the first stands before the first instruction */
    size_t site_count, site_capacity;
    struct key_index site_of_pc;
    uint32_t *hints; /* by the low bits of a PC: the site that was last found there */
    struct data_object *objects;
    size_t object_count, object_capacity;
    struct key_index object_of_key;
    const struct symbol *last_object; /* that an address was found in, and its place */
    size_t last_place;
    struct call_node *nodes; /* node 0 is the root, which is no function */
    size_t node_count, node_capacity;
    struct key_index node_of_call;
    bool cut_paths; /* there were more than PROFILE_MOST_PATHS */
};

/* `symbols` may be NULL. */
void tally_init(struct program_tally *tally, const struct symbols *symbols, uint64_t shares_per_slot);
/* Frees the sites, objects and their costs, and leaves the symbols and the calls. */
void tally_free_costs(struct program_tally *tally);
void tally_free(struct program_tally *tally);

static inline bool tally_has_functions(const struct program_tally *tally) {
    return tally->symbols.functions.count;
}

/* Odd addresses go to the other half of the table, so that code with none uses all of each host cache line. */
static inline size_t hint_of(uint64_t pc) {
    return (pc / 2 + pc * (SITE_HINTS / 2)) % SITE_HINTS;
}

uint32_t tally_find_site(struct program_tally *tally, uint64_t pc);

/* These add what they do not find, which may move the arrays. */
static inline uint32_t tally_site(struct program_tally *tally, uint64_t pc) {
    uint32_t hinted = tally->hints[hint_of(pc)];
    return LIKELY(tally->sites[hinted].pc == pc) ? hinted : tally_find_site(tally, pc);
}
struct data_object *tally_object(struct program_tally *tally, uint64_t key);
struct data_object *tally_object_at(struct program_tally *tally, uint64_t address);

/* Moves a column, and `amount` more of it, to the site's list. */
void tally_spill(struct program_tally *tally, struct site *site, enum column column, uint64_t amount);

static inline void tally_add(struct program_tally *tally, struct site *site, enum column column, uint64_t amount) {
    if (LIKELY(site->columns[column] + amount <= UINT16_MAX))
        site->columns[column] += (uint16_t)amount;
    else
        tally_spill(tally, site, column, amount);
}

struct costs tally_site_costs(const struct program_tally *tally, const struct site *site);

/* One core's place in the tree of calls. */
struct call_stack {
    uint32_t *frames;
    size_t depth, capacity;
    uint32_t node;
};

/* Control has come from the branch at `from` to `function`, by a call or a return or into another function. */
void call_stack_follow(struct call_stack *stack, struct program_tally *tally, enum branch_kind branch, uint64_t from,
                       uint64_t function);

struct core_watch {
    struct probe probe;
    struct program_tally *tally;
    uint64_t shares_per_slot, last_commit;
    uint32_t last_site, last_mispredicted;
    uint8_t branch; /* of the last site, until control has left it */
    bool counting, follows_calls;
    struct call_stack stack;
    /* Without symbols: the site that last ran at each depth of calls. */
    uint8_t depth;
    uint32_t latest[UINT8_MAX + 1];
};

/* The `retired` hook of a core_watch. */
void core_watch_retired(void *watch, const struct retirement *records, size_t count);

/* Moves every input's tally into the profile, scaling the shares to the cycles that the input's cores counted. */
void profile_assemble(struct profile *profile, struct program_tally *tallies, size_t count, bool with_call_paths);
