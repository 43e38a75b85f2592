/* A naive out-of-order core that scans its window every cycle, makes each access in its own cycle, and really squashes
 * what follows a load that has passed its store. It shares no code with the real core, only the data cache.
 *
 * It knows the instructions of programs.c: those have at most one memory operand, which lies in one line, and use only
 * integer registers. Its fetches always hit, and it runs no wrong paths. */
#pragma once

#include "core/rig.h"

struct oracle_result {
    uint64_t cycles; /* of the last commit */
    uint64_t slots, forwarded_loads, violations;
};

/* Which branches are mispredicted is taken from the rig's own run. */
struct oracle_result oracle_run(const struct rig *rig);

/* What follows is between the oracle's own files. */

enum micro_kind { MICRO_COMPUTE, MICRO_LOAD, MICRO_STORE };
enum { NOBODY = -1, MICRO_SOURCES = 2 };

struct micro {
    const struct step *step;
    enum micro_kind kind;
    long producers[MICRO_SOURCES]; /* earlier micro-ops, or NOBODY */
    long data;                     /* the producer of a store's data, if the store does not wait for it */
    uint64_t ports;                /* a bit for each that would do; 0 if renaming does its work */
    unsigned occupancy, latency;
    unsigned slots, registers;
    bool is_queued;           /* it takes an issue slot and an entry of the issue queue */
    bool redirects, is_taken; /* its branch is mispredicted, or taken */
};

/* The whole program's micro-ops, which the caller frees. */
struct micro *oracle_decode(const struct rig *rig, long *count);
