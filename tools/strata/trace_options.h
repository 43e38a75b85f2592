/* The arguments of a command that reads one trace and simulates nothing: INPUT, --from and --thread. */
#pragma once

#include "run/run.h"
#include "trace/source.h"

#include <argp.h>

struct trace_arguments {
    const char *path;
    struct trace_options options;
    struct warnings warnings;
};

/* Its input is a zeroed `struct trace_arguments`. */
extern const struct argp trace_argp;

struct trace_source *trace_arguments_open(struct trace_arguments *arguments, struct error *error);
/* What a run of the region would read: its warm-up and its counted part. Owns the source. */
struct trace_source *trace_slice_region(struct trace_source *source, const struct region *region);
/* Warns if fewer units came out of that slice than the region asked for. */
void trace_warn_if_short(struct trace_arguments *arguments, const struct region *region, uint64_t units);
/* Prints the warnings, and the error unless `done`. Returns the exit status. */
int trace_arguments_finish(struct trace_arguments *arguments, bool done, const struct error *error);
