/* Runs the loads of the wrong path while a mispredicted branch waits, typically for a miss.
 *
 * The front end says what the path's micro-ops and addresses are (frontend/wrong_path.h). Here they get times: they
 * fill the same window at the same rate as any others, and each load issues at its dataflow time if that comes before
 * the branch resolves. Such a load takes an MSHR and bandwidth like any other, and its line stays.
 *
 * A load that hits changes almost nothing, so the path is walked only as far as the right path has loads that would
 * miss. Those are the ones that it can prefetch, and they show where its own would miss. It is also given up when it
 * has long found nothing but hits.
 *
 * Nothing here changes the right path's state, so there is nothing to undo. It approximates in three ways: the path
 * takes no ports, its stores supply no load, and a value that depends on several misses waits only for the youngest. */
#pragma once

#include "cpu/backend/rob.h"
#include "cpu/frontend/wrong_path.h"

struct backend;

/* A load that was not a plain hit: it waits for its address, or has missed. */
struct wrong_load {
    struct wrong_address at;
    uint64_t pc;
    uint64_t dispatched;
    uint64_t address_ready; /* perhaps pending; see speculation.c */
    uint64_t result;        /* NEVER until it is known */
};

struct speculation {
    /* How far the right path has been searched for loads that would miss now, and the last that was found. */
    uint64_t searched, last_absent;

    uint64_t branch;                /* 0 while there is no wrong path */
    uint64_t first_pc;              /* 0 once the walk has begun */
    uint64_t fruitful_length;       /* the path's length when it last missed */
    uint64_t first_slot, slot;      /* of dispatch: the path's first, and the next free one */
    uint64_t ready;                 /* the earliest dispatch of the present fetch group */
    uint64_t group_pc, group_slots; /* where that group starts, and what it has so far */
    bool jumps;                     /* the present block ends in a taken branch */
    struct rob_account account;
    uint32_t next_uop, uop_count; /* in the present block */
    uint32_t load_count, store_count, unissued_count, waiting_count;
    bool ended;                               /* the path has run into code that was never seen, or that serialises */
    uint64_t ready_times[UOP_REGISTER_COUNT]; /* the path's own scoreboard */
    struct set_store {
        uint64_t addressed;
        uint32_t set;
    } set_stores[16]; /* by store set: the path's latest store */
    struct uop uops[MAX_BLOCK_UOPS];
    struct wrong_address addresses[MAX_BLOCK_UOPS];
    struct wrong_path path;

    struct wrong_load *loads;
    uint32_t *unissued; /* places in `loads` */
    uint64_t *waiting;  /* the pending times that hold entries of the issue queue */
};

void speculation_init(struct speculation *speculation, struct component *core, const struct core_config *config);
/* The bundle's last micro-op has just been dispatched, and fetch waits for its result. `ready` is the bundle's. */
void speculation_begin(struct backend *backend, const struct bundle *bundle, uint64_t ready);
/* Goes as far as it can now, and returns the cycle in which to go on, or NEVER. */
uint64_t speculation_run(struct backend *backend);
/* Whether the wrong path of that branch has yet to be squashed. */
bool speculation_is_running(const struct backend *backend, uint64_t branch);
void speculation_take_data(struct backend *backend, uint64_t branch, uint64_t place, uint64_t cycle);
