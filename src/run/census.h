/* Counts the misses of an input's jumps and data in small and large direct-mapped tables of lines, which stand for no
 * machine. It reads the trace alone, so the counts mean the same in a window as anywhere else. A burst of misses that
 * every window passes over still shows in the total. */
#pragma once

#include "run/window.h"
#include "trace/source.h"

struct census;

/* It fills in each window's signs once it has seen that window. The total leaves out the first `warmup` units. */
struct census *census_create(const struct trace_info *info, uint64_t warmup, struct window *windows, size_t count);
/* Takes each batch in turn. Release the census with free. */
void census_take(void *census, const struct batch *batch);
struct signs census_total(const struct census *census);
