/* A component for the kernel's tests: it fires every `gap` ticks until it has fired `goal` times. */
#pragma once

#include "kernel/snapshot.h"
#include "support/mock.h"

enum { TIMER_TICK, TIMER_COUNTED, TIMER_MESSAGE };

struct timer {
    struct component component;
    struct event tick, counted;
    struct count_queue counts;
    tick_t gap;
    uint64_t goal, exit_at, fail_at; /* counts of firings; 0 for never */
    bool stalled;                    /* it fires, and makes no progress */
    struct timer *peer;              /* gets a message at each firing */
    struct {
        uint64_t fired, history;
        tick_t counted_at;
    } state;
    struct map seen;
};

struct timer *timer_add(struct simulation *simulation, int instance, unsigned partition, tick_t gap, uint64_t goal);
