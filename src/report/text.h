/* A run's result as one screen for people. */
#pragma once

#include "run/run.h"

void report_text_run(const struct run_result *result, FILE *stream);
/* Every statistic, one on a line. */
void report_text_stats(const struct stat_list *stats, FILE *stream);
