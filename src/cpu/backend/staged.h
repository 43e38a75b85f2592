/* The pipeline of a staged core, by the rules of gem5's MinorCPU. It takes the place of the issue queue and the ports.
 *
 * Micro-ops issue in order, when they are dispatched, into units that are pipelines of fixed length. Issue goes by
 * forecasts of when results will be ready, in which every load hits, so a miss stops nothing directly. But a micro-op
 * leaves its unit only when it commits, and a unit stands still while a finished one waits at its end.
 *
 * An access leaves its unit once the micro-ops that give its operands have committed. It then passes, in order, through
 * a queue of one request and a queue of transfers, where it stays until it commits. A load also waits for older stores
 * to commit, which puts them in the store buffer. One access commits in a cycle.
 *
 * A load of the wrong path can get to the cache before its branch commits, and then holds up the right path until it
 * is answered. `load_latency` is added only to a miss: it is the time that the idle pipeline takes to start again.
 *
 * Approximations: only the wrong path's first access is made, a store that misses supplies no load, and the ports of
 * `*_uops` are not used. */
#pragma once

#include "cpu/backend/cycles.h"
#include "cpu/frontend/uop.h"

struct backend;
struct staged;

/* Returns NULL unless the core is staged. */
struct staged *staged_create(struct backend *backend, uint64_t places);
/* The first cycle from `cycle` in which the micro-op can issue, or NEVER if that is not known yet. */
uint64_t staged_issue_cycle(struct backend *backend, const struct uop *uop, uint64_t cycle);
/* Issues the newest micro-op of the ROB, in the cycle of its dispatch. */
void staged_issue(struct backend *backend, uint64_t number);
/* The bundle's last micro-op has just issued, and fetch waits for its result. `ready` is the bundle's. */
void staged_mispredict(struct backend *backend, const struct bundle *bundle, uint64_t ready);
/* The wrong path's load has its data in that cycle. */
void staged_take_stray_data(struct backend *backend, uint64_t cycle);
/* Makes the accesses, and works out the results and commits, that can be known now. */
void staged_advance(struct backend *backend);
