/* Runs a task in a process of its own, so that a plugin that crashes takes nothing else with it. */
#pragma once

#include "base/workers.h"

/* The task sees a copy of this process with only the calling thread, so it must take no lock that another may hold.
 * Only its error, its progress and the files that it writes come back. */
bool isolate(const struct pool *pool, bool (*task)(void *context, struct worker *worker, struct error *error),
             void *context, struct worker *worker, struct error *error);
