/* Sends a trace of memory requests (TRACE_IS_FILTERED) straight to the controllers: in order, in each DRAM clock at
 * most as many as there are channels, and none before its time. A refused request holds up those behind it. */
#pragma once

#include "dram/dram.h"
#include "trace/source.h"

struct request_feeder;

/* Connects itself to the controllers' ports and takes their clock. The source stays the caller's. It reports `loads`
 * and `stores`. When the trace has ended it flushes the controllers, and simulation_run returns STOP_IDLE once they
 * have drained. After `warmup` requests, if that is not 0, it makes simulation_run return STOP_EXIT once. A bad trace
 * fails the run. */
struct request_feeder *request_feeder_create(const struct placement *placement, struct trace_source *source,
                                             struct dram *const *controllers, size_t count, uint32_t line_bytes,
                                             uint64_t warmup);

/* The trace's accesses that have been accepted whole, warm-up included. */
uint64_t request_feeder_sent(const struct request_feeder *feeder);
/* It sends nothing before this tick; 0 if it waits for a retry or has ended. */
tick_t request_feeder_resumes(const struct request_feeder *feeder);
