/* What a study's configurations are compared by. A metric is the name of a statistic, or NULL for speed. The page has
 * the same rules in report/page/study.js. */
#pragma once

#include "study/study.h"

/* NaN if the point has no such statistic. */
double metric_stat(const struct study_point *point, const char *name);
/* A statistic's value. A mix's weighted_speedup is taken against the baseline's alone runs. */
double metric_value(const struct study *study, const char *metric, size_t input, size_t configuration);
/* Against the baseline. It is NaN for 0/0, and infinite for a rise from 0. */
double metric_ratio(const struct study *study, const char *metric, size_t input, size_t configuration);

/* Half the width of the 95% confidence interval of a speed-up, as a share of it; 0 if both points ran in full. */
double metric_speedup_error(const struct study *study, size_t input, size_t configuration);

/* Every configuration's means cover the same inputs, so that they can be compared: those that have a figure on all the
 * configurations that have any. */
struct metric_means {
    double value;  /* arithmetic; not for speed */
    double ratio;  /* geometric, leaving out 0/0 */
    size_t inputs; /* in that */
};

/* One for each configuration. Release with free. */
struct metric_means *metric_means(const struct study *study, const char *metric);
