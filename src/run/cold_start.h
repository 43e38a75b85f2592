/* A run that starts in the middle of a program finds the caches empty, where the program had them full. A miss that
 * fills a line for the first time might then have been a hit, so those misses bound the error. */
#pragma once

#include "run/attempt.h"

/* Notes how many lines of the window's caches have ever been filled. */
void cold_start_note(struct attempt *attempt, unsigned window, enum window_edge edge);
/* Once the region is over, keeps only the first fills that the unseen part of the program could have made. */
void cold_start_settle(struct attempt *attempt);
/* Warns if they are a large share of some cache's misses. */
void cold_start_warn(struct run_result *result);
