/* What a core does while its thread waits for another's point of synchronisation.
 *
 * A thread that waits in a system call, or has not started, is asleep: it makes no traffic, and takes `wake_latency` to
 * run again. Any other goes on as soon as the news arrives. If the trace names a word that it polls, it keeps that line
 * in its cache meanwhile, and so reads it again each time that another core takes it away.
 *
 * Approximations: the polls that would hit are not made, and a poll is always a read. */
#pragma once

#include "cpu/backend/cycles.h"
#include "trace/record.h"

struct backend;

struct waiting {
    uint64_t polled;  /* the address, or 0 */
    bool wants_line;  /* it has not read the line since it began to wait, or since it lost it */
    bool is_reading;  /* a poll is under way */
    bool fell_asleep; /* in the wait that dispatch has reached */
};

/* Dispatch has reached the marker in this cycle, and cannot pass it. */
void waiting_block(struct backend *backend);
/* Dispatch passes the marker in this cycle. Returns the cycle in which the thread runs again. */
uint64_t waiting_pass(struct backend *backend, struct marker marker);
/* Another core has taken the line with that physical address from the data cache. */
void waiting_lose_line(struct backend *backend, uint64_t physical);
