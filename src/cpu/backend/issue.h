/* Issue: from the cycle in which a micro-op's operands are ready to that of its result. Dispatch calls these for a new
 * micro-op, and issue_resume for one that had to wait.
 *
 * Each returns the result's cycle. If that is not known, it returns UNRESOLVED and the micro-op's own number, having
 * arranged for it to go on: on a wake-up list or a timer if it has not issued, and otherwise with an access under way.
 */
#pragma once

#include "cpu/backend/backend.h"

/* The micro-op that is being dispatched or resumed. */
struct visit {
    const struct uop *uop;
    struct rob_entry *entry;
    uint64_t number;
    /* These two are the micro-op's, but constants where the caller knows them. */
    enum uop_kind kind;
    unsigned marks;
};

/* For a micro-op whose earliest issue is unresolved, or too far ahead to be dealt with within that lead. */
static ALWAYS_INLINE void issue_later(struct backend *backend, uint64_t number, uint64_t ready, uint64_t lead) {
    rob_entry(&backend->rob, number)->issued = NEVER;
    if (LIKELY(ready & UNRESOLVED))
        wakeup_join(&backend->wakeup, &rob_entry(&backend->rob, ready)->waiters, number);
    else
        timers_add(&backend->timers, (struct timer){ready - lead / 2, (uint32_t)number, 0});
}

/* Books a port and an issue slot, and returns whether it could. */
static ALWAYS_INLINE bool issue_book(struct backend *backend, struct visit visit, uint64_t ready, uint64_t *cycle) {
    struct ports *ports = &backend->ports;
    const struct demand *demand = &ports->table.demands[visit.uop->demand];
    uint64_t limit = backend->booking_limit;
    *cycle = ready;
    if (UNLIKELY(visit.marks & UOP_KEEPS_PORT ? (*cycle = ports_book_long(ports, demand, ready, limit)) >= limit
                                              : !ports_book(ports, demand->first_cycle, cycle, limit))) {
        issue_later(backend, visit.number, *cycle, BOOKING_LEAD);
        return false;
    }
    visit.entry->issued = *cycle;
    return true;
}

static ALWAYS_INLINE uint64_t issue_translation(struct backend *backend, const struct uop *uop, uint64_t cycle,
                                                uint64_t retry) {
    uint32_t most = (uint32_t)backend->config.tlb_ports;
    return most ? ports_book_tlb(&backend->ports, cycle, uop->address >> backend->mmu->page_bits, most, retry) : cycle;
}

/* A store is timed like any operation. What it does to memory comes after its commit. */
static ALWAYS_INLINE uint64_t issue_operation(struct backend *backend, struct visit visit, uint64_t ready) {
    const struct uop *uop = visit.uop;
    uint64_t cycle;
    if (!issue_book(backend, visit, ready, &cycle))
        return UNRESOLVED | visit.number;
    if (visit.kind == UOP_STORE)
        issue_translation(backend, uop, cycle, 1);
    visit.entry->back = cycle > ready ? STALL_UNITS : STALL_DEPENDENCE;
    return cycle + uop->latency;
}

/* A load's result, given when its data is in the core. */
static ALWAYS_INLINE uint64_t issue_finish_load(struct backend *backend, const struct uop *uop, uint64_t cycle) {
    if (UNLIKELY(backend->config.loads_hold_issue_queue) && uop->demand == demand_of(WORK_LOAD, 0))
        ports_take(&backend->ports, min_u64(cycle, backend->booking_limit), LEAVES_QUEUE);
    return cycle + uop->latency;
}

/* For a load that has issued in that cycle and was not settled by a probe. */
uint64_t issue_slow_access(struct backend *backend, uint64_t number, uint64_t cycle, uint64_t physical);

/* Any micro-op that makes its access when it issues: a load, an atomic or a prefetch. */
static ALWAYS_INLINE uint64_t issue_load(struct backend *backend, struct visit visit, struct load_order order) {
    const struct uop *uop = visit.uop;
    uint64_t cycle, physical = UNTRANSLATED;
    if (!issue_book(backend, visit, order.ready, &cycle))
        return UNRESOLVED | visit.number;
    /* Its store may have left the queue while it waited for a port. */
    if (order.forwarded && (cycle == order.ready || lsq_order_load(backend, visit.number, cycle).forwarded)) {
        backend->stats.forwarded_loads++;
        return issue_finish_load(backend, uop, cycle + backend->config.forward_latency);
    }
    /* A load that finds the TLB busy goes through the cache's pipeline again. */
    cycle = issue_translation(backend, uop, cycle, backend->memory.hit_latency + 1);
    enum packet_cause cause = visit.kind == UOP_WRITE ? CAUSE_STORE : CAUSE_LOAD;
    if (LIKELY(visit.kind != UOP_PREFETCH &&
               memory_try_hit(backend, uop->address, uop->size, uop->pc, cause, cycle, &physical)))
        return issue_finish_load(backend, uop, cycle + backend->load_to_use);
    return issue_slow_access(backend, visit.number, cycle, physical);
}

/* For a load that may depend on a store, and whose operands are in its waiter. `ready` is when its address is. */
uint64_t issue_from_queue(struct backend *backend, uint64_t number, uint64_t ready);
/* Goes on with all that have been woken, oldest first. */
void issue_resume(struct backend *backend);
/* A load's access has its data in that cycle, from that level. */
void issue_take_data(struct backend *backend, uint64_t number, uint64_t cycle, unsigned level);
