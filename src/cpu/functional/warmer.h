/* Warms one core's caches, TLBs and branch unit with records that are not in its own trace: those that a run leaves
 * out. It has a walker of its own, because block ids mean something only within one source. */
#pragma once

#include "cpu/frontend/branch/unit.h"
#include "cpu/functional/functional.h"

struct warmer {
    struct functional walker;
    struct branch_unit *branch_unit; /* NULL if nothing predicts */
};

struct core;
struct cache_only;

/* Both need a simulation that has started. Release the walker with functional_free. */
void warmer_init_for_core(struct warmer *warmer, struct core *core);
void warmer_init_for_cache_only(struct warmer *warmer, struct cache_only *driver, unsigned core);

/* Call it whenever anything else has used the caches, and to choose how exactly the first level is warmed. */
void warmer_resume(struct warmer *warmer, enum filter_width width);
/* As functional_run_batch. */
void warmer_run_batch(struct warmer *warmer, struct cursor *cursor, uint64_t *units, bool trains);
