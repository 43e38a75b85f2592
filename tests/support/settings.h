/* Settings and statistics by name, for tests of one model. */
#pragma once

#include "base/param.h"
#include "kernel/simulation.h"

/* Applies each "PREFIXname=value" in a list like "ways=2 stlb.entries=0" whose name has no further dot. */
void settings_apply(const struct param *table, void *config, const char *prefix, const char *list);
/* A counter such as "dtlb.misses", of the first component that has it. */
uint64_t counter_named(struct simulation *simulation, const char *name);
