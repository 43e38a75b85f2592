/* The least cache that can drive a policy: tags, no timing. Its pages hold 64 lines. */
#pragma once

#include "policy/policy.h"

#include <criterion/criterion.h>

struct harness {
    struct simulation *simulation;
    struct policy_choice choice;
    struct strata_context context;
    uint64_t *tags; /* a line plus one */
    uint64_t lines[STRATA_MAX_PREFETCHES];
    uint32_t count; /* of `lines`, after harness_prefetch */
};

/* `policy` is a name and then settings: "srrip bits=3". */
struct harness *harness_create(enum strata_policy_kind kind, const char *policy, uint32_t sets, uint32_t ways);
void harness_destroy(struct harness *harness);
/* Returns whether it hit. */
bool harness_access(struct harness *harness, uint64_t line, uint64_t pc, enum strata_cause cause);
/* Loads the line that each letter names into a cache of one set, and returns an H or an m for each. */
const char *harness_outcomes(const char *policy, uint32_t ways, const char *letters);
/* Shows the access to the prefetcher, and returns its lines as offsets from the access: "1 2 3". */
const char *harness_prefetch(struct harness *harness, struct strata_access access);
