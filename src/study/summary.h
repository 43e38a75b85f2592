/* The table that a sweep ends with: each configuration against the baseline, or, if nothing is varied, the corpus. */
#pragma once

#include "study/study.h"

#include <stdio.h>

/* With no `metric`, it compares speed, or the last cache's misses if there is no timing. Fails on an unknown one. */
bool summary_write(const struct study *study, const char *metric, FILE *stream, struct error *error);
