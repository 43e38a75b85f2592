/* The two kinds of pass: windows spread over the input, and weighted regions. */
#pragma once

#include "run/attempt.h"

/* Between opening the feeds and wiring the machine. Sets the attempt's `sampling` if the request asks for that and the
 * input allows it. If only the first, it warns of why, unless the input is just short. */
void sampling_prepare(struct attempt *attempt);
void sampling_free(struct pass_plan *plan);
bool run_sampled(struct attempt *attempt, struct error *error);
/* Adds the statistics "sample.*". */
void sampling_add_stats(const struct sample_summary *sample, struct stat_list *stats);

/* Whether one pass can serve all of the request's regions. */
bool regions_suit_one_pass(const struct attempt *attempt);
bool run_regions_in_one_pass(struct attempt *attempt, struct error *error);
