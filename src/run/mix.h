/* How fast a mix of programs ran, by the one definition that sweeps, their pages, comparisons and what-ifs share:
 * weighted speed-up, with each program's speed taken against its speed alone on the baseline's machine. */
#pragma once

#include "run/run.h"

/* A zeroed one is no mix. */
struct mix {
    struct mix_program {
        double seconds; /* that its core took for its region */
        double share;   /* its IPC divided by its IPC alone on the same machine; NaN without alone runs */
    } * programs;
    size_t count;
};

/* Release `programs` with free. */
struct mix mix_of(const struct run_result *result);

/* NaN unless both have the same number of programs, and the baseline has its alone runs. */
double mix_weighted_speedup(const struct mix *mix, const struct mix *baseline);
/* That, divided by the baseline's own. */
double mix_speedup(const struct mix *mix, const struct mix *baseline);
