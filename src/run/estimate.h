/* The counts of a whole run from those of its windows. docs/sampling.md has the method. */
#pragma once

#include "run/counters.h"
#include "run/window.h"

struct estimate;

/* `period` is the one core's clock period, or 0 in cache-only mode. */
struct estimate *estimate_create(const struct counters *layout, tick_t period);
void estimate_free(struct estimate *estimate);
/* Takes the windows in order. One of no units is left out. */
void estimate_add(struct estimate *estimate, const struct counters *window, uint64_t units, double weight,
                  struct signs signs);
/* Adds the counts of a whole that has these units and signs to `whole`, and says how far its cycles may be off. */
void estimate_whole(const struct estimate *estimate, uint64_t units, struct signs signs, struct counters *whole,
                    struct sample_summary *sample);
