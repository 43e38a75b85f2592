/* The store queue: which stores a load must wait for. Stores are numbered in program order. */
#pragma once

#include "cpu/pipeline.h"

static inline struct store *store_at(const struct core *core, uint64_t number) {
    return &core->stores[number & core->store_mask];
}

static inline uint32_t *store_filter_at(struct core *core, uint64_t granule) {
    return &core->store_filter[spread_bits(granule) >> (64 - STORE_FILTER_BITS)];
}

static inline unsigned granules(uint64_t address, unsigned size) {
    return (unsigned)divide_up(address % STORE_GRANULE + size, STORE_GRANULE);
}

static inline bool spans_granules(uint64_t address, unsigned size) {
    return address % STORE_GRANULE + size > STORE_GRANULE;
}

static inline bool store_covers(const struct store *store, uint64_t address, unsigned size) {
    return address - store->address < store->size && address - store->address + size <= store->size;
}

/* False only if stores_find would find nothing. */
static ALWAYS_INLINE bool stores_may_overlap(struct core *core, uint64_t address, unsigned size, uint64_t now) {
    uint64_t tail = core->store_queue.tail;
    uint32_t age = (uint32_t)tail - *store_filter_at(core, address / STORE_GRANULE);
    /* The oldest in the ring is long released, and stands for all before it. */
    return UNLIKELY(store_at(core, tail - min_u64(age, core->store_mask))->released > now) ||
           UNLIKELY(spans_granules(address, size));
}

/* The youngest queued store that overlaps the bytes, or with `by_word` their granules; or NULL. The filter names the
 * youngest that can. */
static ALWAYS_INLINE struct store *stores_find(struct core *core, uint64_t address, unsigned size, bool by_word) {
    uint64_t tail = core->store_queue.tail;
    uint32_t age = (uint32_t)tail - *store_filter_at(core, address / STORE_GRANULE);
    for (unsigned i = 1; UNLIKELY(spans_granules(address, size)) && i < granules(address, size); i++)
        age = (uint32_t)min_u64(age, (uint32_t)tail - *store_filter_at(core, address / STORE_GRANULE + i));
    for (age += !age; age <= core->store_mask; age++) {
        struct store *store = store_at(core, tail - age);
        if (store->released <= core->window.now)
            break;
        if (address - store->address < store->size || store->address - address < size)
            return store;
        if (by_word && store->address / STORE_GRANULE < address / STORE_GRANULE + granules(address, size) &&
            address / STORE_GRANULE < store->address / STORE_GRANULE + granules(store->address, store->size))
            return store;
    }
    return NULL;
}

static ALWAYS_INLINE void stores_add(struct core *core, uint64_t instruction, uint64_t pc, uint64_t address,
                                     unsigned size, uint64_t ready) {
    struct store_queue *queue = &core->store_queue;
    uint64_t number = queue->tail++;
    *store_at(core, number) = (struct store){address, pc, instruction, ready, NEVER, NEVER, 0, (uint16_t)size};
    *store_filter_at(core, address / STORE_GRANULE) = (uint32_t)number;
    for (unsigned i = 1; UNLIKELY(spans_granules(address, size)) && i < granules(address, size); i++)
        *store_filter_at(core, address / STORE_GRANULE + i) = (uint32_t)number;
}

/* For a new store with none before it to send. */
static inline void stores_await(struct core *core, uint64_t instruction) {
    core->store_queue.awaited = instruction;
    core->window.watched = min_u64(core->window.watched, instruction);
}

/* When the queue has room for `count` more, or is empty if it is smaller than that. */
static inline uint64_t stores_room_cycle(const struct core *core, unsigned count) {
    uint64_t size = core->timing.store_queue, entries = count == 1 ? 1 : min_u64(count, size);
    return store_at(core, core->store_queue.tail + entries - 1 - size)->released + core->timing.release_latency;
}

static inline uint16_t *store_set_of(const struct core *core, uint64_t pc) {
    return &core->set_of_pc[pc >> 2 & (core->config.store_sets - 1)];
}

/* When a store completes, perhaps UNRESOLVED; 0 for one that left the ring long ago. */
static inline uint64_t store_ready(const struct core *core, uint64_t number) {
    return core->store_queue.tail - number <= core->store_mask ? store_at(core, number)->ready : 0;
}

void store_sets_forget(struct core *core);
void store_sets_learn(struct core *core, uint64_t load_pc, uint64_t store_pc);

/* Once for each memory instruction, before its stores are added. */
static ALWAYS_INLINE struct memory_order stores_order(struct core *core, uint64_t pc, bool loads, bool stores) {
    struct store_queue *queue = &core->store_queue;
    struct memory_order order = {0};
    if (stores && core->timing.orders_stores)
        order.beside = store_at(core, queue->tail - 1)->ready;
    if (core->config.disambiguation == DISAMBIGUATE_ORACLE)
        return order;
    if (loads && core->config.disambiguation == DISAMBIGUATE_CONSERVATIVE)
        order.after = store_at(core, queue->tail - 1)->ready;
    if (UNLIKELY(++queue->set_age == core->config.store_set_lifetime))
        store_sets_forget(core);
    uint16_t set = queue->sets_in_use ? *store_set_of(core, pc) : 0;
    if (set) {
        order.after = store_ready(core, core->last_store_of_set[set]);
        if (stores)
            core->last_store_of_set[set] = queue->tail;
    }
    return order;
}
