/* The bimodal predictor's counters, for the branch unit to step by itself. */
#pragma once

#include <strata/plugin.h>

extern const struct strata_predictor predictor_bimodal;

uint8_t *bimodal_counter(const struct strata_context *context, uint64_t pc);
unsigned bimodal_counter_bits(const struct strata_context *context);
bool bimodal_learns_from_all(const struct strata_context *context);
