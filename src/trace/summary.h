/* What a whole trace holds: its counts, instruction mix and footprint. */
#pragma once

#include "base/stats.h"
#include "trace/sink.h"

/* summary.def defines each. */
struct trace_summary {
    uint64_t instructions, records, undecoded;
    uint64_t loads, stores, loaded_bytes, stored_bytes, prefetches, maintenance;
    uint64_t all_branches, conditional_taken, branches[BRANCH_KIND_COUNT];
    uint64_t classes[OP_CLASS_COUNT];
    uint64_t data_bytes, data_pages, code_bytes, code_pages;
    uint64_t threads, markers[MARKER_KIND_COUNT];
    uint64_t functions, objects, line_rows;
    uint64_t thread_units[TRACE_MAX_THREADS];
};

extern const struct stat_table trace_summary_stats;

/* Reads the source to its end, symbols included. `watcher` may be NULL. */
bool trace_summarise(struct trace_source *source, struct trace_summary *summary, trace_copy_watcher *watcher,
                     void *context, struct error *error);
