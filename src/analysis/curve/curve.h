/* The misses of LRU caches of every size and associativity, reuse distances and the working set, from one pass over a
 * trace. The caches are write-allocate, and indexed by the low bits of the trace's own addresses. */
#pragma once

#include "analysis/curve/windows.h"
#include "base/param.h"
#include "trace/sink.h"

enum curve_stream { CURVE_DATA, CURVE_FETCHES, CURVE_ALL };
enum curve_spanning { CURVE_EACH_LINE, CURVE_ONCE, CURVE_FIRST_LINE };
enum curve_modify { CURVE_READ_AND_WRITE, CURVE_READ };

enum { CURVE_MAX_WAYS = 64, CURVE_MAX_SET_LINES = 1 << 24, CURVE_MAX_WINDOWS = 1 << 16, FULLY_ASSOCIATIVE = 0 };

struct curve_options {
#define PARAM PARAM_FIELD
#include "analysis/curve/params.def"
#undef PARAM
    uint64_t ways; /* bit W - 1 asks for the caches of W ways, up to CURVE_MAX_SET_LINES */
    bool sampled;
    uint64_t warmup; /* units that are not counted */
    struct warnings *warnings;
    trace_copy_watcher *watcher; /* may be NULL */
    void *context;
};

extern const struct param curve_params[];

enum {
#define PARAM(name, ...) CURVE_SETTING_##name,
#include "analysis/curve/params.def"
#undef PARAM
    CURVE_SETTINGS
};

struct curve_point {
    uint64_t size;
    unsigned ways;
    uint64_t misses;
    double error; /* a bound on the error of `misses`; 0 if exact */
};

enum { REUSE_BUCKETS = 64 };

/* A zeroed curve is empty. */
struct curve {
    uint64_t units; /* counted: instructions, or records in a trace that has none */
    bool counts_instructions;
    uint64_t units_read; /* warm-up included */
    uint64_t accesses, first_uses;
    struct curve_point *points; /* by ways, fully associative last, then by size */
    size_t point_count, point_capacity;
    uint64_t reuse[REUSE_BUCKETS]; /* accesses at distance 0, 1, 2 to 3, 4 to 7 and so on */
    unsigned reuse_count;
    uint64_t window_length;
    struct window *windows;
    size_t window_count;
    double sample_rate; /* 1 if nothing is estimated */
};

/* Reads the whole source. Free the curve either way. */
bool curve_measure(struct trace_source *source, const struct curve_options *options, struct curve *curve,
                   struct error *error);
void curve_free(struct curve *curve);
