/* Threads on different cores keep the order in which they were recorded. A core tells its team of each
 * synchronisation point that it passes, and a waiting thread goes on once the news has reached its own core. */
#pragma once

#include "cpu/pipeline.h"

bool sync_can_pass(const struct core *core, uint64_t thread, uint64_t point);
void sync_signal(struct core *core, uint64_t thread, uint64_t point);
/* The same before the run starts, and so at once. */
void sync_signal_at_once(struct core *core, uint64_t thread, uint64_t point);
/* Releases whoever waits for points that this core, having reached its limit, will never pass. */
void sync_leave(struct core *core);
void sync_receive(struct core *core, const struct event *message);
