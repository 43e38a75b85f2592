/* One core between mock caches, running a program that a test builds.
 *
 * Fetches hit in 1 cycle and data in 3; at MISSING and above, both take MISS_CYCLES. The core's own latencies are set
 * so that a lone first instruction is fetched in cycle 0, dispatched in 2, issued in 3 and, if it takes 1, commits
 * in 5. */
#pragma once

#include "cpu/core.h"

enum { HIT_CYCLES = 3, MISS_CYCLES = 100, CODE = 0x1000, DATA = 0x100000, MISSING = 0x40000000 };
enum { FIRST_FP = 32, STACK_POINTER = 2 };

struct step {
    struct instruction code;
    uint64_t addresses[2];
    bool taken;
};

struct rig {
    struct core_config config;
    struct step *steps;
    size_t count, capacity;
    uint64_t pc;
    enum trace_isa isa;
    unsigned block_length; /* the longest block that the source gives */
    unsigned mshrs;        /* 0 for any number */
    uint64_t count_every;  /* instructions between count events; 0 for none */

    /* Filled by rig_run. */
    struct retirement *retired; /* of each instruction's last micro-op, with the issue of its first */
    bool inside_instruction;
    size_t retired_count;
    struct stat_list stats;
    uint64_t count_events, late_count_events;
    uint64_t fetch_requests, data_requests;
};

/* `settings` is like "rob=16 alus=1". */
struct rig rig_create(const char *settings);
void rig_set(struct rig *rig, const char *settings);
void rig_run(struct rig *rig);
double rig_stat(const struct rig *rig, const char *name);
void rig_free(struct rig *rig);

/* Each adds one 4-byte instruction. Register 0 is none. */
struct step *add_op(struct rig *rig, enum op_class op, uint8_t destination, uint8_t first, uint8_t second);
struct step *add_load(struct rig *rig, uint8_t destination, uint8_t base, uint64_t address, unsigned size);
struct step *add_store(struct rig *rig, uint8_t base, uint8_t data, uint64_t address, unsigned size);
/* A conditional branch; a target of 0 falls through. The predictor is cold, so a new one is predicted not taken. */
struct step *add_branch(struct rig *rig, uint8_t source, uint64_t target);
