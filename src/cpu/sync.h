/* The markers of a trace: the points at which threads wait for each other, and its end. */
#pragma once

#include "kernel/component.h"
#include "trace/record.h"

/* The cycles until other cores know that a point has been passed. It is also the least `wake_latency`. */
enum { NEWS_LATENCY = 4 };

/* False for a wait whose point the other thread's core has not yet reported. */
bool sync_can_pass(const struct component *core, struct marker marker);
/* Dispatch has reached the marker, in this cycle. */
void sync_pass(struct component *core, struct marker marker);
/* The same with no timing. */
void sync_pass_at_once(struct component *core, struct marker marker);
/* Takes another core's news. */
void sync_receive(struct component *core, const struct event *message);
