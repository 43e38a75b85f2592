/* A study as a page: its description, and a column of values for each statistic. */
#pragma once

#include "study/study.h"

/* Fails if the study is too large for a page, or if one there would replace any of its traces or tables. */
bool page_check(const struct study *study, const char *path, struct error *error);
bool page_write(const struct study *study, const char *path, struct error *error);
