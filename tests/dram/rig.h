/* A controller behind a mock requester, with its command log. */
#pragma once

#include "dram/dram.h"
#include "support/mock.h"

#include <criterion/criterion.h>

/* Plain DDR4-3200 with nothing added to its answers and no hashing. `place` builds its addresses. */
#define PLAIN "mapping=row-rank-bank-group-column hash=none frontend_latency=0 backend_latency=0 "
#define TCK ((tick_t)625)

struct rig {
    struct simulation *simulation;
    struct dram *dram;
    struct mock *requester; /* NULL for a rig made by rig_bare */
    FILE *stream;
    char *log;
    size_t log_size;
    struct stat_list stats;
};

static inline uint64_t place(uint64_t rank, uint64_t group, uint64_t bank, uint64_t row, uint64_t column) {
    return row << 18 | rank << 17 | bank << 15 | group << 13 | column << 6;
}

/* `settings` is "key=value key=value". Returns false with the error of the first that is wrong, or of the whole. */
bool configure(struct dram_config *config, const char *settings, uint32_t line_bytes, struct error *error);

struct rig *rig_bare(const char *settings, uint32_t line_bytes);
struct rig *rig_create(const char *settings);
void rig_keep_log(struct rig *rig);
/* The request is stamped with the clock after `cycle`. Its tag is its address's line. */
void rig_send(struct rig *rig, uint64_t cycle, enum packet_kind kind, uint64_t address);
/* Runs until idle, flushes, and runs again; then fills in `stats` and `log`. */
void rig_run(struct rig *rig);
void rig_collect(struct rig *rig);
double rig_stat(const struct rig *rig, const char *name);
/* The log as "CYCLE:COMMAND" words. It lasts until the next call. */
const char *rig_commands(const struct rig *rig);
/* Bursts of reads, write-backs and stores over a few rows of every bank, with pauses. */
void rig_send_mixture(struct rig *rig, uint64_t seed, unsigned count);
void rig_destroy(struct rig *rig);
