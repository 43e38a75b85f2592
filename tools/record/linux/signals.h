/* Signals that arise inside the program: those that it sends itself, its alarm, a closed pipe, and its own faults.
 * None comes from the host. In a set, signal N is bit N - 1. */
#pragma once

#include "base/util.h"

struct process;
struct thread;

enum { SIGNAL_COUNT = 64 };

struct guest_sigaction {
    uint64_t handler, flags, mask;
};

struct guest_stack {
    uint64_t start;
    uint64_t flags;
    uint64_t size;
};

struct thread_signals {
    uint64_t blocked, pending;
    uint64_t blocked_before_suspending;
    bool suspended;
    struct guest_stack alternate_stack;
};

struct process_signals {
    struct guest_sigaction actions[SIGNAL_COUNT + 1];
    uint64_t pending;     /* those that any thread may take */
    uint64_t return_code; /* where handlers return to; 0 until one has run */
    uint64_t alarm, alarm_interval;
};

/* `target` is NULL for the whole process, and `sender` if no thread sent it. */
void signals_send(struct process *process, struct thread *sender, struct thread *target, int number);
void signals_ring_alarm(struct process *process);
/* Acts on the thread's pending signals, which may end the process. */
void signals_deliver(struct process *process, struct thread *thread);
/* Starts the program's handler for the thread's trap; false if it has none. */
bool signals_take_trap(struct process *process, struct thread *thread);
