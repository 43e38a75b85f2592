/* A branch unit on a bench. */
#pragma once

#include "cpu/frontend/branch/unit.h"
#include "support/mock.h"
#include "support/settings.h"

struct bench {
    struct simulation *simulation;
    struct branch_unit *unit;
};

/* `settings` is like "btb_ways=2 .history=4", where a leading dot marks one of the predictor's own. */
struct branch_config bench_config(const char *predictor, const char *settings);
struct bench bench_create(const char *predictor, const char *settings);
void bench_destroy(struct bench *bench);

/* A branch of 4 bytes. A target of 0 is not taken. */
enum prediction bench_branch(struct bench *bench, enum branch_kind kind, uint64_t pc, uint64_t target);
/* Whether a conditional branch was mispredicted. */
bool bench_misses(struct bench *bench, uint64_t pc, bool taken);
