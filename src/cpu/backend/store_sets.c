#include "cpu/backend/store_sets.h"

#include <string.h>

void store_sets_init(struct store_sets *sets, struct component *core, const struct core_config *config) {
    *sets = (struct store_sets){.life_left = config->store_set_lifetime,
                                .members = component_state(core, config->store_sets, sizeof *sets->members),
                                .latest_stores = component_state(core, config->store_sets + 1, sizeof(uint64_t)),
                                .size = config->store_sets,
                                .lifetime = config->store_set_lifetime,
                                .patience = config->store_set_patience};
    KEEP_STATE(core, sets, members);
}

NEVER_INLINE void store_sets_forget(struct store_sets *sets) {
    if (sets->in_use)
        memset(sets->members, 0, sets->size * sizeof *sets->members);
    sets->in_use = false;
    sets->life_left = sets->lifetime;
}

/* Both join the set that either has, or the lower numbered if both have one. */
void store_sets_learn(struct store_sets *sets, uint64_t load_pc, uint64_t store_pc) {
    struct store_set_member *load = store_sets_member(sets, load_pc), *store = store_sets_member(sets, store_pc);
    uint64_t set = load->set && store->set ? min_u64(load->set, store->set) : max_u64(load->set, store->set);
    *load = *store = (struct store_set_member){.set = (uint16_t)(set ? set : (uint64_t)(load - sets->members) + 1)};
    sets->in_use = true;
}
