/* Runs the threads of a process as if each had a processor that retires one instruction in each tick of its clock. One
 * thread at a time has the turn, and it may synchronise only when no other is behind it. So locks and work are taken in
 * an order that a parallel run could take, whatever the host does. A thread that spins is held until its value changes.
 *
 * The host's kernel still blocks and wakes threads. After a call that may do either, nobody runs until each thread that
 * is in a call has come back or is seen to sleep. */
#pragma once

#include "qemu/spin.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/types.h>

struct thread;

enum pace_state {
    PACE_ABSENT,
    PACE_READY,
    PACE_HELD,    /* it spins; its clock says when it tries again */
    PACE_CALLING, /* in a call, and not known to sleep */
    PACE_ASLEEP,
};

struct pace {
    enum pace_state state;
    uint64_t clock;        /* as of when its budget was set */
    int64_t budget_set;    /* what the budget was then */
    uint64_t held_at;      /* its clock when it was held */
    uint64_t call_number;  /* orders its latest call that may sleep among those of all threads */
    unsigned idle_holds;   /* in a row, with no other thread to run */
    unsigned strict_steps; /* atomics still to be taken exactly in turn */
    bool slips;            /* it last ran out of turn */
    atomic_bool is_back;   /* from its call, though it may not have said so yet */
    pid_t id;
    pthread_cond_t wake;
};

/* Whether the process has ever had a second thread. Until then there is nothing to pace. */
extern bool pace_is_on;

void pace_add(struct thread *thread);
void pace_forget_others(struct thread *thread);

/* Before a translation that synchronises, or once the thread's budget is spent. It may send the thread's words. */
void pace_step(struct thread *thread, const struct step *step);
void pace_note_atomic(struct thread *thread, uint64_t address);

/* A system call goes through all three. The thread's words must have been sent. */
void pace_await_call(struct thread *thread);
void pace_enter_call(struct thread *thread);
void pace_leave_call(struct thread *thread);
