/* Seeded random cores, and seeded random programs. */
#pragma once

#include "core/rig.h"

/* What a program has beyond plain operations, loads, stores and branches. */
enum program_features {
    WITH_MISSES = 1 << 0, /* in the mock cache */
    WITH_DIVIDES = 1 << 1,
    WITH_COMPOUNDS = 1 << 2, /* operations on memory, stepped bases, copies, and branches on flags */
    /* The oracle does not know these: serialising and `rep` instructions, bare records, long blocks, hints, accesses
     * that cross lines, and instructions with as many operands and registers as a record holds. */
    WITH_ODDITIES = 1 << 3,
    WITH_LOOPS = 1 << 4, /* its code is short, and runs many times */
};

/* The usual number, unless STRATA_CORES asks for another. */
uint64_t random_run_count(uint64_t usual);

struct rig random_core(uint64_t *seed);
/* Rows whose ports overlap. With `occupies`, some keep their ports for several cycles. */
void add_random_port_table(struct rig *rig, uint64_t *seed, bool occupies);
void add_random_program(struct rig *rig, uint64_t *seed, unsigned features, size_t length);

#define ONE_OF(seed, ...)                                                                                              \
    ((const char *const[]){__VA_ARGS__})[random_below(seed, COUNT_OF(((const char *const[]){__VA_ARGS__})))]
