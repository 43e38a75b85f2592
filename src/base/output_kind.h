/* The kinds of file that strata writes, and the rule that an output replaces only a file of its own kind. It stops a
 * slip such as `strata run --json *.strata` from costing a trace. */
#pragma once

#include "base/error.h"

enum output_kind {
    OUTPUT_TEXT_TRACE, /* any list of accesses that `convert` writes */
    OUTPUT_CHAMPSIM_TRACE,
    OUTPUT_NATIVE_TRACE,
    OUTPUT_MISS_STREAM, /* as CSV; in another format it is that kind of trace */
    OUTPUT_RESULT,
    OUTPUT_COMPARISON,
    OUTPUT_PAGE,
    OUTPUT_TIMELINE,
    OUTPUT_PIPELINE_LOG,
    OUTPUT_DEBUG_LOG,
    OUTPUT_CHECKPOINT,
    OUTPUT_CALLGRIND,
    OUTPUT_FOLDED_STACKS,
    OUTPUT_SIMPOINTS, /* either of SimPoint's two lists */
    OUTPUT_BLOCK_VECTORS,
    OUTPUT_CALIBRATION,
    OUTPUT_IN_OWN_FOLDER, /* strata chose its name, in a folder that it made; it replaces anything */
};

/* Fails if `path` is a regular file whose content is neither blank nor of this kind. */
bool output_kind_may_replace(enum output_kind kind, const char *path, struct error *error);
