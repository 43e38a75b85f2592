#include "cpu/stores.h"

#include <string.h>

void store_sets_forget(struct core *core) {
    if (core->store_queue.sets_in_use)
        memset(core->set_of_pc, 0, core->config.store_sets * sizeof *core->set_of_pc);
    core->store_queue.sets_in_use = false;
    core->store_queue.set_age = 0;
}

/* Chrysos and Emer's rules: both join the set that either has, the lower numbered if both have one. */
void store_sets_learn(struct core *core, uint64_t load_pc, uint64_t store_pc) {
    uint16_t *load = store_set_of(core, load_pc), *store = store_set_of(core, store_pc);
    uint16_t set = (uint16_t)(*load && *store ? min_u64(*load, *store) : max_u64(*load, *store));
    *load = *store = set ? set : (uint16_t)(load - core->set_of_pc + 1);
    core->store_queue.sets_in_use = true;
}
