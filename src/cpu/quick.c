#include "cpu/quick.h"

NEVER_INLINE uint64_t quick_forwarded_issue(struct core *core, const struct entry *load, uint64_t ready) {
    unsigned size = load->uop->size;
    const struct store *store = stores_find(core, load->address, size, core->config.word_violations);
    if (!store)
        return 0;
    bool may_violate = core->config.disambiguation == DISAMBIGUATE_STORE_SETS && store->ready > ready + 1;
    if (store->ready & UNRESOLVED || may_violate || !store_covers(store, load->address, size))
        return UNRESOLVED;
    return max_u64(ready + 1, store->ready + core->config.forward_delay) - 1;
}

NEVER_INLINE bool quick_load_unleased(struct core *core, struct entry *load, enum attempt attempt, uint64_t physical) {
    const struct uop *uop = load->uop;
    attempt = access_attempt(core, attempt, load->address, &physical, uop->pc, CAUSE_LOAD, uop->size, load->issued);
    if (attempt != ATTEMPT_HIT)
        park_issued_load(core, load, attempt == ATTEMPT_TRANSLATED, physical);
    return attempt == ATTEMPT_HIT;
}

NEVER_INLINE bool quick_load_follows(struct core *core, struct entry *load, uint64_t after) {
    uint64_t now = load->dispatched;
    return !(after & UNRESOLVED) && !stores_may_overlap(core, load->address, load->uop->size, now) &&
           follower_park(core, load, max_u64(now + 1, after), 0, SHAPE_LOAD);
}

NEVER_INLINE bool quick_store_follows(struct core *core, struct entry *store, struct memory_order order) {
    return !(order.after & UNRESOLVED) &&
           follower_park(core, store, max_u64(store->dispatched + 1, order.after), order.beside, SHAPE_STORE);
}
