/* Runs numbered tasks, in order, on several threads, while the caller's thread reports progress. */
#pragma once

#include "base/error.h"

#include <signal.h>

/* How a process goes about its work. Zeroed, it has one thread and reports nothing. */
struct pool {
    unsigned threads;
    const volatile sig_atomic_t *interrupted; /* once it is set, no task starts; may be NULL */
    /* Called a few times a second on the caller's thread. `share` runs from 0 to 1. May be NULL. */
    void (*progress)(void *context, const char *unit, uint64_t count, double share);
    void *progress_context;
};

/* The host cores that this process may run on. */
unsigned workers_usable_cores(void);

/* Fails with "interrupted" once that is so. */
bool pool_may_go_on(const struct pool *pool, struct error *error);

struct worker {
    _Atomic double share; /* of its task, which the task may update */
};

struct work {
    const char *unit; /* of the tasks, for the progress bar */
    size_t count;
    void *context;
    /* A failure stops new tasks from starting, and is the work's error. */
    bool (*task)(void *context, size_t number, struct worker *worker, struct error *error);
    /* Optional. Whether a task counts towards the progress. */
    bool (*counts)(void *context, size_t number);
};

bool workers_run(const struct pool *pool, const struct work *work, struct error *error);
