/* Parks an instruction that cannot be timed as it is dispatched, with an edge from each thing that it waits for. */
#pragma once

#include "cpu/pipeline.h"

/* Each takes over the newest instruction: one that is not of a quick shape, */
void park_general(struct core *core, uint64_t number);
/* one of a quick shape that could not be timed at once, which must be resumed unless these return that it waits, */
bool park_compute(struct core *core, struct entry *entry);
bool park_load(struct core *core, struct entry *entry, uint64_t after);
bool park_store(struct core *core, struct entry *entry, struct memory_order order);
/* or a quick load that has issued but did not hit. */
void park_issued_load(struct core *core, struct entry *entry, bool translated, uint64_t physical);
