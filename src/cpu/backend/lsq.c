#include "cpu/backend/backend.h"

#include <inttypes.h>

void lsq_init(struct lsq *lsq, struct component *core, const struct core_config *config) {
    uint64_t places = round_up_to_power_of_two(config->store_queue + 1);
    lsq->released = lsq->sent = lsq->tail = places;
    lsq->drain_wake = NEVER;
    lsq->stores = component_state(core, places, sizeof *lsq->stores);
    lsq->mask = places - 1;
    lsq->size = config->store_queue;
    lsq->drain = rate_of(config->store_ports);
    lsq->orders_loads = config->disambiguation == DISAMBIGUATE_CONSERVATIVE;
    lsq->orders_stores = config->ordered_stores || lsq->orders_loads;
    KEEP_STATE(core, lsq, stores);
}

static bool shares_word(const struct store *store, const struct uop *load) {
    return store->address / WORD_BYTES <= last_word_of(load->address, load->size) &&
           load->address / WORD_BYTES <= last_word_of(store->address, store->size);
}

static bool covers(const struct store *store, const struct uop *load) {
    return load->address - store->address < store->size && load->address - store->address + load->size <= store->size;
}

/* The youngest store from `number` back that conflicts with the load and is still queued in that cycle, or NULL. */
static ALWAYS_INLINE struct store *find_store(const struct lsq *lsq, uint64_t number, const struct uop *load,
                                              uint64_t cycle, bool by_word) {
    for (; lsq->tail - number <= lsq->mask && lsq_store(lsq, number)->released > cycle; number--) {
        struct store *store = lsq_store(lsq, number);
        if (by_word ? shares_word(store, load) : store_overlaps(store, load))
            return store;
    }
    return NULL;
}

/* The load has read stale data, which comes to light when the store issues. It and all after it are fetched again.
 * Those that are already dispatched keep their times. */
static NEVER_INLINE uint64_t replay(struct backend *backend, uint64_t number, const struct store *store,
                                    uint64_t store_issue) {
    const struct core_config *config = &backend->config;
    uint64_t pc = rob_uop(&backend->rob, number)->pc,
             cycle = store_issue + config->forward_delay + config->violation_penalty;
    DEBUG_LOG(backend->component, DEBUG_CORE, "the load at %#" PRIx64 " passed the store at %#" PRIx64, pc, store->pc);
    backend->stats.order_violations++;
    store_sets_learn(&backend->store_sets, pc, store->pc);
    rob_entry(&backend->rob, number)->back = STALL_MEMORY_ORDER;
    dispatch_hold(&backend->dispatch, cycle - backend->issue_delay, STALL_MEMORY_ORDER);
    return wakeup_waiter(&backend->wakeup, number)->order = cycle;
}

/* Commit and the drain run in batches, so they may not yet have said when the store is written. */
static void catch_up(struct backend *backend, const struct store *store) {
    if (store->released == NEVER) {
        rob_commit(&backend->rob);
        drain_run(backend);
    }
}

static bool is_queued_in(struct backend *backend, const struct store *store, uint64_t addressed, uint64_t cycle) {
    if (cycle > addressed + backend->rob.commit_latency + 1)
        catch_up(backend, store);
    return store->released > cycle;
}

struct load_order lsq_order_load(struct backend *backend, uint64_t number, uint64_t ready) {
    const struct core_config *config = &backend->config;
    const struct rob *rob = &backend->rob;
    const struct uop *load = rob_uop(rob, number);
    uint64_t candidate = wakeup_waiter(&backend->wakeup, number)->store, cycle = max_u64(ready, backend->now);
    struct store *store = find_store(&backend->lsq, candidate, load, cycle, false);
    const struct store *conflict =
        config->word_violations ? find_store(&backend->lsq, candidate, load, cycle, true) : store;
    if (!conflict)
        return (struct load_order){ready, false};

    uint64_t addressed = rob_resolve(rob, conflict->addressed);
    if (addressed & UNRESOLVED)
        return (struct load_order){addressed, false};
    if (ready + 1 < addressed && config->disambiguation == DISAMBIGUATE_STORE_SETS && config->kind == CORE_OUT_OF_ORDER)
        ready = replay(backend, number, conflict, addressed - 1);
    ready = max_u64(ready, max_u64(addressed + config->forward_delay, 1) - 1);
    if (!store)
        return (struct load_order){ready, false};

    if (!covers(store, load)) {
        catch_up(backend, store);
        if (store->released > ready)
            rob_entry(rob, number)->back = STALL_MEMORY_ORDER;
        if (store->written == NEVER)
            wakeup_join(&backend->wakeup, &store->waiters, number);
        return (struct load_order){max_u64(ready, store->written), false};
    }
    uint64_t data = rob_resolve(rob, store->data);
    addressed = store == conflict ? addressed : rob_resolve(rob, store->addressed);
    if ((data | addressed) & UNRESOLVED)
        return (struct load_order){max_u64(data, addressed), false};
    ready = max_u64(ready, max_u64(data + 1, addressed) + config->forward_delay - 1);
    return (struct load_order){ready, is_queued_in(backend, store, addressed, ready)};
}

struct load_order lsq_order_committed(const struct lsq *lsq, uint64_t candidate, const struct uop *load,
                                      uint64_t cycle) {
    const struct store *store = find_store(lsq, candidate, load, cycle, false);
    if (store && !covers(store, load))
        return (struct load_order){max_u64(cycle, store->written), false};
    return (struct load_order){cycle, store != NULL};
}
