/* One core between two caches, running a program that a test builds.
 *
 * The caches are mocks, unless a test asks for a real data cache. In the mocks, fetches hit in 1 cycle and data in 3;
 * at MISSING and above, both take MISS_CYCLES. The core's own latencies are set so that a lone first instruction is
 * fetched in cycle 0, dispatched in 2, issued in 3 and, if it takes 1, commits in 5. */
#pragma once

#include "cpu/core.h"
#include "support/mock.h"

enum { HIT_CYCLES = 3, MISS_CYCLES = 100, CODE = 0x1000, DATA = 0x100000, MISSING = 0x40000000 };
enum { FIRST_FP = 32, STACK_POINTER = 2, FLAGS = 31 };

struct step {
    struct instruction code;
    uint64_t addresses[MAX_OPERANDS];
    bool taken;
};

struct rig {
    struct core_config config;
    struct step *steps;
    size_t count, capacity;
    uint64_t pc;
    enum trace_isa isa;
    uint32_t facts;        /* enum trace_facts */
    unsigned block_length; /* the longest block that the source gives */
    unsigned batch_blocks; /* the most blocks in a batch */
    bool gives_ids;        /* equal blocks have equal ids */
    const char *cache;     /* the settings of a real data cache, above a memory that takes MISS_CYCLES; or NULL */
    unsigned mshrs;        /* of the mock data cache; 0 for any number */
    uint64_t count_every;  /* instructions between count events; 0 for none */

    /* Filled by rig_run. */
    struct retirement *retired; /* of each instruction's last micro-op, with the issue of its first */
    bool inside_instruction;
    size_t retired_count;
    struct stat_list stats;
    uint64_t count_events, late_count_events;
    struct packet_log fetch_requests, data_requests; /* what reached the mocks */
};

/* `settings` is like "rob=16 alus=1". */
struct rig rig_create(const char *settings);
void rig_set(struct rig *rig, const char *settings);
void rig_run(struct rig *rig);
double rig_stat(const struct rig *rig, const char *name);
void rig_free(struct rig *rig);

/* Gives a core's data port the rig's cache, and returns the mock that is, or lies below, that cache. */
struct mock *rig_connect_data(const struct rig *rig, struct simulation *simulation, struct port *port);
/* The steps as a trace, cut as the rig says. */
struct trace_source *rig_open_source(const struct rig *rig);

/* Each adds one 4-byte instruction. Register 0 is none. */
struct step *add_op(struct rig *rig, enum op_class op, uint8_t destination, uint8_t first, uint8_t second);
struct step *add_load(struct rig *rig, uint8_t destination, uint8_t base, uint64_t address, unsigned size);
struct step *add_store(struct rig *rig, uint8_t base, uint8_t data, uint64_t address, unsigned size);
/* Gives an instruction one more. */
struct step *with_operand(struct step *step, enum access_kind kind, uint64_t address, unsigned size);
struct step *with_source(struct step *step, uint8_t source);
struct step *with_destination(struct step *step, uint8_t destination);
/* Has it step its first source, as a post-indexed access does. */
struct step *with_step(struct step *step);
/* A conditional branch; a target of 0 falls through. The predictor is cold, so a new one is predicted not taken. */
struct step *add_branch(struct rig *rig, uint8_t source, uint64_t target);
