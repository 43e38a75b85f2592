/* Counts what has committed, builds the CPI stack, and tells the probes. It follows commit in batches, and is brought
 * up to date only when the statistics are read, a count event falls due, or the ring needs the room. When that happens
 * changes no result. */
#pragma once

#include "cpu/backend/cycles.h"
#include "cpu/frontend/uop.h"
#include "cpu/retirement.h"
#include "kernel/event.h"

struct backend;

struct accounts {
    uint64_t cursor;    /* the first micro-op not yet counted */
    uint64_t next_slot; /* the commit slots counted so far */
    uint64_t last_slot; /* of the last micro-op counted */
    uint64_t warmed;    /* instructions passed with no timing */
    uint64_t tallies[TALLY_COUNT];
    uint64_t empty_slots[STALL_COUNT];

    /* The next count event: its count, the first micro-op whose commit can reach that, and the cycle of that commit. */
    uint64_t planned_for, milestone, wake;

    struct count_queue events;
};

void accounts_count_until(struct backend *backend, uint64_t end);
/* Works out when the next count event can fall due. */
void accounts_plan(struct backend *backend);
/* Fires those that have. */
void accounts_fire_due(struct backend *backend);
/* Counts all that has committed by now. While a count event is due or firing, that is exactly its instruction. */
void accounts_settle(struct backend *backend);
/* The micro-ops counted so far whose tally has that bit. */
uint64_t accounts_total(const struct accounts *accounts, enum uop_tally bit);
