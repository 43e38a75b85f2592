/* A run's result as one screen for people. */
#pragma once

#include "run/run.h"

void report_text_run(const struct run_result *result, FILE *stream);
/* A line on how exact a run with --sample is; nothing for any other. */
void report_text_sample(const struct run_result *result, FILE *stream);
/* A line for each input whose program failed, or of which something was left out. */
void report_text_endings(const struct run_result *result, FILE *stream);
/* Those sentences, which the caller frees; NULL for a whole program that ended well, or if nothing is known. */
char *report_ending_note(const struct trace_ending *ending);
/* Every statistic, one on a line. */
void report_text_stats(const struct stat_list *stats, FILE *stream);
