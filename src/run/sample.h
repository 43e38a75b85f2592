/* What a result that was estimated from windows knows of its own error. */
#pragma once

#include "base/util.h"

enum { SAMPLE_CONTRASTS = 128, SAMPLE_LEAST_WINDOWS = 200, SAMPLE_MOST_WINDOWS = 1000000 };

/* Zeroed for a run in full, which has no error. */
struct sample_summary {
    uint64_t windows, measured; /* how many, and their units */
    /* Independent parts of the error of `cycles`, as shares of it. Their squares sum to its variance. Runs that measure
     * the same windows have mostly the same parts, which is why a speed-up is more exact than either run. */
    double contrasts[SAMPLE_CONTRASTS];
};

/* Half the width of the 95% confidence interval of `cycles`, as a share of it. */
double sample_cycles_error(const struct sample_summary *sample);
/* The same for the quotient of two runs' times over the same windows. */
double sample_speedup_error(const struct sample_summary *sample, const struct sample_summary *baseline);
