/* results.csv: a row for each point, with its input, each varied key, its status, and then the statistics. */
#pragma once

#include "study/study.h"

bool table_write(const struct study *study, struct error *error);
