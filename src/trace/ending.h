/* How a recorded program ended, and what of its run a trace leaves out. A zeroed one knows of neither. */
#pragma once

#include "base/util.h"

/* These are stored in traces, so add only at the end. */
enum program_end {
    PROGRAM_END_UNKNOWN, /* the trace does not say */
    PROGRAM_EXITED,      /* with the status `code` */
    PROGRAM_SIGNALLED,   /* it was ended by the signal `code` */
    PROGRAM_STOPPED,     /* it was still running when the recorder reached its limit */
    PROGRAM_INTERRUPTED, /* the recording broke off, and this is what was saved of it */
    PROGRAM_END_COUNT,
};

/* Counts are in the units that regions count, and add up over slices of slices. */
struct trace_ending {
    uint32_t how; /* enum program_end */
    uint32_t code;
    uint64_t skipped;     /* before the first record */
    uint64_t beyond;      /* after the last record; 0 if there are none, or if nobody counted them */
    bool cut;             /* the program went on past the last record */
    bool only_regions;    /* whatever ran outside the program's marked regions is left out */
    bool other_processes; /* the program started processes that are left out */
};

static inline bool program_failed(const struct trace_ending *ending) {
    return ending->how == PROGRAM_SIGNALLED || (ending->how == PROGRAM_EXITED && ending->code);
}

/* One word for results: "unknown", "exited", "signalled", "stopped" or "interrupted". */
const char *program_end_name(enum program_end how);

/* These give a phrase that the caller frees, such as "exited with status 3" and "the first 1000 instructions, and the
 * rest of the run". The second is NULL if nothing is known to be left out. */
char *ending_describe_end(const struct trace_ending *ending);
char *ending_describe_omissions(const struct trace_ending *ending);
