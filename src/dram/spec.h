/* A configuration worked out into the plain numbers that a controller runs on. Times are in DRAM clocks. */
#pragma once

#include "dram/config.h"
#include "dram/mapping.h"
#include "dram/standard.h"

enum { MAX_CHANNEL_BANKS = 256, MAX_RANKS = 8, MAX_TIMING = 1000000 };

/* A channel keeps, for each rank, group and bank, a slot for each command: the first clock at which it is allowed. */
enum { RANK_SLOTS = 8, BANK_SLOTS = DRAM_REFRESH };

/* What one command holds back: the slot is the first of its own bank, group or rank, xored with `flip`. */
struct dram_hold {
    uint32_t clocks;
    uint16_t scope, flip;
};

struct dram_spec {
    uint32_t hold_counts[DRAM_COMMAND_COUNT];
    struct dram_hold holds[DRAM_COMMAND_COUNT][(SAME_RANK + MAX_RANKS) * DRAM_COMMAND_COUNT];
    uint32_t clocks[DRAM_TIMING_COUNT];
    struct dram_mapping mapping;
    uint32_t tck; /* picoseconds */
    uint32_t controllers, channels, ranks;
    uint32_t banks, banks_per_rank;   /* `banks` counts a whole channel's */
    uint32_t group_shift, rank_shift; /* from a bank's number to its group's and its rank's */
    uint32_t line_shift, burst_size, bursts_per_line;
    uint32_t queue_size[2], bank_queue; /* reads, writes */
    uint32_t drain_start, drain_idle_start, drain_stop, drain_idle_stop, drain_min_writes, drain_min_reads; /* writes */
    uint32_t row_hit_cap, row_access_limit; /* UINT32_MAX for none */
    uint32_t refresh_round;    /* commands that refresh a whole rank; each takes every bank that is this far apart */
    uint32_t refresh_interval; /* between one rank's refresh commands */
    uint8_t scheduler, arbiter, refresh; /* the enumerations of config.h */
    bool adaptive_closing, strict_cap, batch_drain, merge_writes, forward_writes;
    bool two_command_buses;
    bool has_energy;
    /* Femtojoules. A rank pays the first background figure each clock, and the second too while a row is open. */
    uint64_t command_energy[DRAM_COMMAND_COUNT], background_energy, open_energy;
};

bool dram_spec_build(struct dram_spec *spec, const struct dram_config *config, uint32_t line_bytes,
                     struct error *error);
