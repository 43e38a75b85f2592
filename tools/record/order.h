/* Turns the synchronisation of a recorded run into markers. The recorder reports releases and acquires in the order
 * in which they happened, so a wait always names a signal that is already in the trace, and replay cannot deadlock.
 * A zeroed order is empty. */
#pragma once

#include "base/map.h"
#include "trace/source.h"

/* A thread's `count`th signal. With count 0 there is nothing to wait for. */
struct sync_point {
    uint32_t thread;
    uint64_t count;
};

struct order {
    uint64_t signals[TRACE_MAX_THREADS];
    struct map releases; /* by word address: the latest point published there */
    struct map polled;   /* the words that a thread has been seen to spin on */
    struct map awaited;  /* by pair of threads: the highest count that the one has awaited of the other */
};

/* The thread passes a new point here; `marker` must go into its stream. */
struct sync_point order_signal(struct order *order, uint32_t thread, struct marker *marker);
struct sync_point order_latest(const struct order *order, uint32_t thread);
/* Whether the thread's stream already puts it after `point`. */
bool order_is_after(struct order *order, uint32_t thread, struct sync_point point);
/* Puts the thread after `point`. True if that takes a marker, which must then go into its stream. */
bool order_wait(struct order *order, uint32_t thread, struct sync_point point, struct marker *marker);
/* As order_wait, for the point at which a process ended. If no other has had its number since, the thread also comes
 * after all that the process had awaited, so that the numbers of its own children are free again. */
bool order_reap(struct order *order, uint32_t thread, struct sync_point end, struct marker *marker);

/* Whoever next acquires `address` comes after `point`. */
void order_release(struct order *order, uint64_t address, struct sync_point point);
/* What a thread that acquires `address` must wait for. */
struct sync_point order_last_release(struct order *order, uint64_t address);
/* A thread has spun on `address`. From now on, whoever waits to acquire it is taken to poll it. Any other word is not
 * polled: a wait for a counter or a mutex stands only for the order that the recording happened to take. */
void order_note_spin(struct order *order, uint64_t address);
bool order_is_polled(struct order *order, uint64_t address);

/* The number for a thread that `parent` makes when `count` numbers are in use. A thread that the parent has joined
 * hands on its own, which adds no order that was not there. Any other ended thread does so only when the numbers have
 * run out. TRACE_MAX_THREADS if there is none. */
uint32_t order_free_number(struct order *order, uint32_t parent, uint32_t count,
                           bool (*has_ended)(const void *context, uint32_t thread), const void *context);

void order_free(struct order *order);
