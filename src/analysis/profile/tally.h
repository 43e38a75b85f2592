/* What the profiler gathers during a run, before it is named, merged and sorted into a profile. */
#pragma once

#include "analysis/profile/profile.h"
#include "base/map.h"

/* Commit slots are kept in these fractions of a cycle, so that cores of different widths add up. */
enum { SHARES_PER_CYCLE = 720720 };

#define FUNCTION_UNKNOWN UINT64_MAX

struct site {
    uint64_t pc;
    uint64_t function; /* its first address */
    uint32_t follower; /* the site that came next last time */
    struct costs costs;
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
struct tally {
    const struct symbols *symbols; /* NULL if it has none */
    struct site *sites;
    size_t site_count, site_capacity;
    struct map site_of_pc;
    struct costs *objects; /* in the order they were met */
    size_t object_count, object_capacity;
    struct map object_of_key; /* to its place plus one */
    struct call_node *nodes;  /* node 0 is the root, which is no function */
    size_t node_count, node_capacity;
    struct map node_of_call;
};

/* One core's place in the tree of calls. */
struct call_stack {
    uint32_t *frames;
    size_t depth, capacity;
    uint32_t node;
};

/* Control has come from the branch at `from` to `function`, by a call or a return or into another function. */
void call_stack_follow(struct call_stack *stack, struct tally *tally, enum branch_kind branch, uint64_t from,
                       uint64_t function);

/* Adds every input's tally to the profile, scaling the slots to the `cycles` that each input's cores counted. */
void profile_assemble(struct profile *profile, struct tally *tallies, const uint64_t *cycles, size_t count,
                      bool with_call_paths);
