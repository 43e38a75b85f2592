#include "cpu/park.h"

#include "cpu/issue.h"
#include "cpu/parked.h"

static ALWAYS_INLINE void add_edge(struct core *core, uint32_t *list, struct parked *consumer, enum edge_kind kind,
                                   int delay) {
    uint32_t index = core->window.free_edge;
    assert(index && "the pool covers every operand in the ROB");
    core->window.free_edge = core->edges[index].next;
    core->edges[index] = (struct edge){*list, (uint16_t)(consumer - core->parked), kind, (int8_t)delay};
    *list = index;
    consumer->waits[kind == EDGE_RESULT]++;
}

/* Makes the consumer wait for a time that may be UNRESOLVED. */
static ALWAYS_INLINE void depend(struct core *core, struct parked *consumer, uint64_t time, enum edge_kind kind,
                                 int delay) {
    if (time & UNRESOLVED)
        add_edge(core, &entry_at(core, time)->waiters.edges, consumer, kind, delay);
    else
        raise_time(&consumer->times[kind], time + (uint64_t)delay);
}

static ALWAYS_INLINE void depend_on_stores(struct core *core, uint64_t number, struct entry *entry,
                                           struct parked *parked, enum shape shape) {
    for (unsigned i = 0; i < operand_count(entry->uop, shape); i++) {
        struct access access = operand_access(core, number, entry, i, shape);
        if (access.cause != CAUSE_LOAD)
            continue;
        struct store *store = stores_find(core, access.address, access.size, false);
        const struct store *beside =
            core->config.word_violations ? stores_find(core, access.address, access.size, true) : store;
        if (beside != store) { /* it supplies nothing, but passing it is a violation */
            parked->supplier_pc = beside->pc;
            depend(core, parked, beside->ready, EDGE_FORWARD, (int)core->config.forward_delay - 1);
        }
        if (!store)
            continue;
        if (store_covers(store, access.address, access.size)) {
            parked->supplied |= 1U << i;
            parked->supplier_pc = beside->pc;
            depend(core, parked, store->ready, EDGE_FORWARD, (int)core->config.forward_delay - 1);
            continue;
        }
        entry->notes.back = STALL_MEMORY_ORDER;
        if (store->written == NEVER)
            add_edge(core, &store->waiters, parked, EDGE_ISSUE, 0);
        else
            raise_time(&parked->times[EDGE_ISSUE], store->written);
    }
}

static ALWAYS_INLINE void order_in_memory(struct core *core, uint64_t number, struct entry *entry,
                                          struct parked *parked, struct memory_order order, enum shape shape) {
    depend(core, parked, core->window.barrier, EDGE_ISSUE, 0);
    depend(core, parked, order.after, EDGE_ISSUE, 0);
    bool also_loads = !is_quick(shape) && entry->uop->tally.loads; /* its own load need not wait */
    depend(core, parked, order.beside, also_loads ? EDGE_RESULT : EDGE_ISSUE, -1);
    depend_on_stores(core, number, entry, parked, shape);
    parked->first_store = core->store_queue.tail;
    for (unsigned i = 0; shape != SHAPE_LOAD && entry->uop->store_entries && i < operand_count(entry->uop, shape);
         i++) {
        struct access access = operand_access(core, number, entry, i, shape);
        if (is_quick(shape) || access_stores(core->operands[number & core->mask][i].operand.kind))
            stores_add(core, number, access.pc, access.address, access.size, UNRESOLVED | number);
    }
    if (shape != SHAPE_LOAD && entry->uop->store_entries && core->store_queue.sent == parked->first_store)
        stores_await(core, number);
}

static ALWAYS_INLINE void leave_unresolved(struct entry *entry) {
    entry->completed = UNRESOLVED;
    entry->waiters = (struct waiters){0};
}

static ALWAYS_INLINE void claim_destinations(struct core *core, uint64_t number, const struct uop *uop,
                                             enum shape shape) {
    for (unsigned i = 0; i < (is_quick(shape) ? QUICK_DESTINATIONS : MAX_DESTINATIONS); i++)
        core->register_ready[uop->destinations[i]] = UNRESOLVED | number;
    core->register_ready[0] = 0;
}

/* Which sources are unresolved is hard for the host to predict, so they are gathered first. */
static ALWAYS_INLINE void depend_on_sources(struct core *core, const struct uop *uop, struct parked *parked,
                                            unsigned count) {
    unsigned unresolved = 0;
    uint64_t ready = parked->times[EDGE_ISSUE];
#pragma GCC unroll 4
    for (unsigned i = 0; i < count; i++) {
        raise_time(&ready, core->register_ready[uop->sources[i]]);
        unresolved |= (unsigned)(core->register_ready[uop->sources[i]] / UNRESOLVED) << i;
    }
    parked->times[EDGE_ISSUE] = ready;
    for (; unresolved; unresolved &= unresolved - 1) {
        uint64_t producer = core->register_ready[uop->sources[__builtin_ctz(unresolved)]];
        add_edge(core, &entry_at(core, producer)->waiters.edges, parked, EDGE_ISSUE, 0);
    }
}

/* Returns whether it waits for anything. */
static ALWAYS_INLINE bool park_as(struct core *core, struct entry *entry, struct memory_order order, enum shape shape) {
    uint64_t number = number_of(core, entry);
    const struct uop *uop = entry->uop;
    struct parked *parked = open_parked(core, number);
    parked->times[EDGE_ISSUE] = core->window.now + core->timing.issue_delay;
    leave_unresolved(entry);
    depend_on_sources(core, uop, parked, is_quick(shape) ? QUICK_SOURCES : uop->address_sources);
    for (unsigned i = uop->address_sources; !is_quick(shape) && i < MAX_SOURCES && uop->sources[i]; i++)
        depend(core, parked, core->register_ready[uop->sources[i]], EDGE_RESULT, 0);
    claim_destinations(core, number, uop, shape);
    if (!is_quick(shape) && UNLIKELY(uop->updated_base) && !parked->waits[BEFORE_ISSUE])
        core->register_ready[uop->updated_base] = parked->times[EDGE_ISSUE] + core->config.alu_latency;
    if (operand_count(uop, shape))
        order_in_memory(core, number, entry, parked, order, shape);
    if (!is_quick(shape) && UNLIKELY(uop->notes.shape == SHAPE_SERIAL)) {
        entry->notes.back = STALL_SERIALIZE;
        core->window.barrier = UNRESOLVED | number;
    }
    if (UNLIKELY(core->timing.in_order))
        stop_dispatch(core, true);
    return parked->waits[BEFORE_ISSUE];
}

void park_general(struct core *core, uint64_t number) {
    const struct uop *uop = entry_at(core, number)->uop;
    struct memory_order order = {0};
    if (uop->notes.operand_count)
        order = stores_order(core, uop->pc, uop->tally.loads, uop->store_entries);
    if (!park_as(core, entry_at(core, number), order, SHAPE_GENERAL))
        issue_resume(core, number);
}

NEVER_INLINE bool park_compute(struct core *core, struct entry *entry) {
    return park_as(core, entry, (struct memory_order){0}, SHAPE_COMPUTE);
}

NEVER_INLINE bool park_load(struct core *core, struct entry *entry, uint64_t after) {
    return park_as(core, entry, (struct memory_order){.after = after}, SHAPE_LOAD);
}

NEVER_INLINE bool park_store(struct core *core, struct entry *entry, struct memory_order order) {
    return park_as(core, entry, order, SHAPE_STORE);
}

void park_issued_load(struct core *core, struct entry *entry, bool translated, uint64_t physical) {
    uint64_t number = number_of(core, entry);
    units_note(&core->units, entry->issued);
    if (UNLIKELY(core->timing.in_order))
        issue_keep_order(core, entry->issued);
    leave_unresolved(entry);
    claim_destinations(core, number, entry->uop, SHAPE_LOAD);
    await_data(core, number, entry, translated, physical);
}
