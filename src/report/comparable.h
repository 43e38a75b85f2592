/* Whether two results can be held against each other. A program that failed early, or whose extra work lies past a
 * limit, looks no slower than before. */
#pragma once

#include "run/run.h"

/* Adds a sentence, with its remedy, for each reason why they cannot. `same_run` says that both are one document. */
void comparable_find_obstacles(const struct run_result results[2], const char *const paths[2], bool same_run,
                               struct warnings *obstacles);
