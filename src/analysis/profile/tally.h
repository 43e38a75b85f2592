/* What the profiler gathers during a run, before it is named, merged and sorted into a profile. */
#pragma once

#include "analysis/profile/profile.h"
#include "base/map.h"

#define FUNCTION_UNKNOWN UINT64_MAX

enum { SITE_HINTS = 1 << 18 };

struct site {
    uint64_t pc;
};

struct call_node {
    uint64_t site, function;
    uint64_t calls, instructions, shares;
    uint32_t caller;
    uint32_t home; /* itself or, for a recursive call, the node further up that has the same function */
};

/* The keys of data objects; a symbol's is OBJECT_SYMBOLS plus its index. */
enum { OBJECT_OTHER, OBJECT_CODE, OBJECT_SYMBOLS };

/* One program's; its threads share it. */
struct program_tally {
    struct symbols symbols; /* a copy, as a mix reopens its sources */
    /* Side by side, in the order they were met. The first stands before the first instruction. */
    struct site *sites;
    struct costs *costs;
    uint64_t *functions; /* the first address of each one's function */
    uint32_t *hints;     /* by the low bits of a PC: the site that last committed there */
    size_t site_count, site_capacity;
    struct map site_of_pc;
    struct costs *objects; /* in the order they were met */
    size_t object_count, object_capacity;
    struct map object_of_key;         /* to its place plus one */
    const struct symbol *last_object; /* that an address was found in, and its place */
    size_t last_place;
    struct call_node *nodes; /* node 0 is the root, which is no function */
    size_t node_count, node_capacity;
    struct map node_of_call;
};

static inline bool tally_has_functions(const struct program_tally *tally) {
    return tally->symbols.functions.count;
}

/* Odd addresses go to the other half of the table, so that code with none uses all of each host cache line. */
static inline size_t hint_of(uint64_t pc) {
    return (pc / 2 + pc * (SITE_HINTS / 2)) % SITE_HINTS;
}

/* `symbols` may be NULL. */
void tally_init(struct program_tally *tally, const struct symbols *symbols);
void tally_free(struct program_tally *tally);
/* These add what they do not find, which may move the arrays. */
uint32_t tally_site(struct program_tally *tally, uint64_t pc);
struct costs *tally_object(struct program_tally *tally, uint64_t key);
struct costs *tally_object_at(struct program_tally *tally, uint64_t address);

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
    uint64_t *cycles; /* of its input */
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

/* Adds every input's tally to the profile, scaling the slots to the `cycles` that each input's cores counted. */
void profile_assemble(struct profile *profile, struct program_tally *tallies, const uint64_t *cycles, size_t count,
                      bool with_call_paths);
