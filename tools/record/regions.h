#pragma once

#include "trace/source.h"

/* A source with only the records between region markers. A region that one thread opens is open for all. Every
 * marker stays, so threads keep their order. It owns `whole`, and fails at the end if there was no region. */
struct trace_source *trace_only_regions(struct trace_source *whole);
