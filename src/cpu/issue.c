#include "cpu/issue.h"

#include "cpu/access.h"
#include "cpu/fetch.h"

#include <inttypes.h>
#include <string.h>

static ALWAYS_INLINE uint64_t *time_for(struct parked *parked, enum edge_kind kind) {
    return kind == EDGE_ISSUE ? &parked->ready : kind == EDGE_FORWARD ? &parked->forwarded : &parked->result;
}

static ALWAYS_INLINE uint8_t *waits_for(struct parked *parked, enum edge_kind kind) {
    return kind == EDGE_RESULT ? &parked->result_waits : &parked->issue_waits;
}

static ALWAYS_INLINE void raise_time(struct parked *parked, enum edge_kind kind, uint64_t cycle, int delay) {
    *time_for(parked, kind) = max_u64(*time_for(parked, kind), max_u64(cycle, delay < 0) + (uint64_t)delay);
}

static ALWAYS_INLINE void add_edge(struct core *core, uint32_t *list, uint64_t consumer, enum edge_kind kind,
                                   int delay) {
    uint32_t index = core->window.free_edge;
    assert(index && "the pool covers every operand in the ROB");
    core->window.free_edge = core->edges[index].next;
    core->edges[index] = (struct edge){*list, (uint16_t)(consumer & core->rob_mask), kind, (int8_t)delay};
    *list = index;
    ++*waits_for(parked_at(core, consumer), kind);
}

/* Makes the consumer wait for a time that may be UNRESOLVED. */
static ALWAYS_INLINE void depend(struct core *core, uint64_t consumer, uint64_t time, enum edge_kind kind, int delay) {
    if (time & UNRESOLVED)
        add_edge(core, &parked_at(core, time)->waiters, consumer, kind, delay);
    else
        raise_time(parked_at(core, consumer), kind, time, delay);
}

void issue_wake_waiters(struct core *core, uint32_t edges, uint64_t cycle) {
    while (edges) {
        struct edge edge = core->edges[edges];
        core->edges[edges].next = core->window.free_edge;
        core->window.free_edge = edges;
        edges = edge.next;
        struct parked *consumer = &core->parked[edge.consumer];
        raise_time(consumer, edge.kind, cycle, edge.delay);
        if (!--*waits_for(consumer, edge.kind))
            issue_wake(core, edge.consumer);
    }
}

void issue_take_data(struct core *core, uint64_t number, uint64_t cycle, unsigned level) {
    struct parked *parked = parked_at(core, number);
    struct rob_entry *entry = rob_at(core, number);
    parked->result = max_u64(parked->result, cycle + core->timing.load_latency);
    if (level)
        entry->back = (uint8_t)max_u64(entry->back, STALL_LEVEL + level);
    if (!--parked->result_waits)
        issue_wake(core, number & core->rob_mask);
}

static void hold_dispatch(struct core *core, uint64_t cycle, enum stall cause) {
    if (cycle > core->window.floor) {
        core->window.floor = cycle;
        core->window.floor_cause = cause;
    }
}

static void finish(struct core *core, uint64_t number) {
    const struct parked *parked = parked_at(core, number);
    const struct uop *uop = &parked->uop;
    uint64_t completed = parked->result + uop->latency, unresolved = UNRESOLVED | number;
    rob_at(core, number)->completed = completed;
    for (unsigned i = 0; i < MAX_DESTINATIONS && uop->destinations[i]; i++) {
        uint64_t *ready = &core->register_ready[uop->destinations[i]];
        *ready = *ready == unresolved ? completed : *ready;
    }
    for (unsigned i = 0; i < uop->store_entries; i++)
        store_at(core, parked->first_store + i)->ready = completed;
    if (!(uop->needs & LEAVES_QUEUE))
        issue_leave_queue(core, parked->result);
    if (uop->marks & MARK_HOLDS_FETCH)
        fetch_redirect(core, uop, completed);
    if (UNLIKELY(uop->shape == SHAPE_SERIAL)) {
        if (core->window.barrier == unresolved)
            core->window.barrier = completed;
        if (uop->op == OP_CSR || uop->op == OP_SYSCALL)
            hold_dispatch(core, completed, STALL_SERIALIZE);
    }
    issue_wake_waiters(core, parked->waiters, completed);
}

/* A load that no store set held back, and that was ready before its store, has read stale data. It and all after it are
 * fetched again; those that are already dispatched keep their times. */
static void check_for_violation(struct core *core, uint64_t number) {
    struct parked *parked = parked_at(core, number);
    if (core->config.disambiguation == DISAMBIGUATE_STORE_SETS && !core->timing.in_order &&
        parked->ready + core->config.forward_delay < parked->forwarded) {
        DEBUG_LOG(&core->component, DEBUG_CORE, "the load at %#" PRIx64 " passed the store at %#" PRIx64,
                  parked->uop.pc, parked->supplier_pc);
        core->stats.order_violations++;
        store_sets_learn(core, parked->uop.pc, parked->supplier_pc);
        parked->forwarded += core->config.violation_penalty;
        rob_at(core, number)->back = STALL_MEMORY_ORDER;
        hold_dispatch(core, parked->forwarded - core->timing.issue_delay, STALL_MEMORY_ORDER);
    }
    parked->ready = parked->forwarded;
}

/* The lane that an unpipelined operation keeps busy, or 0. */
static uint64_t held_lane(const struct core *core, const struct uop *uop) {
    bool divides = uop->op == OP_DIVIDE || uop->op == OP_FP_DIVIDE || uop->op == OP_FP_SQRT;
    return divides && !core->config.pipelined_divide ? uop->needs & (LANE(LANE_MULTIPLY) | LANE(LANE_FP_MULTIPLY)) : 0;
}

/* Books the first cycle from `ready` that has room. Returns NEVER if that is out of reach. */
static uint64_t book(struct core *core, const struct uop *uop, uint64_t ready) {
    struct units *units = &core->units;
    uint64_t now = core->window.now, cycle = units_find(units, ready, uop->needs, now);
    uint64_t lane = uop->shape == SHAPE_GENERAL ? held_lane(core, uop) : 0;
    uint64_t span = lane ? uop->latency - (uop->destinations[0] ? core->config.bypass_latency : 0) : 1;
    for (uint64_t busy = 1; busy < span && cycle < now + BOOKING_REACH; busy++) {
        if (!units_fit(units, cycle + busy, lane)) {
            cycle = units_find(units, cycle + busy + 1, uop->needs, now);
            busy = 0;
        }
    }
    if (cycle >= now + BOOKING_REACH)
        return NEVER;
    units_book(units, cycle, uop->needs);
    for (uint64_t busy = 1; busy < span; busy++)
        units_book(units, cycle + busy, lane);
    return cycle;
}

/* What an operand asks of the cache when its instruction issues, or CAUSE_COUNT for nothing. */
static enum packet_cause cause_at_issue(const struct uop *uop, enum access_kind kind) {
    if (access_stores(kind) && !uop->store_entries)
        return CAUSE_STORE;
    return access_loads(kind) ? CAUSE_LOAD : kind == ACCESS_PREFETCH ? CAUSE_PREFETCH : CAUSE_COUNT;
}

static void start_accesses(struct core *core, uint64_t number, uint64_t cycle) {
    struct parked *parked = parked_at(core, number);
    parked->result = max_u64(parked->result, cycle + 1);
    for (unsigned i = 0; i < parked->uop.operand_count; i++) {
        const struct memory_operand *operand = &parked->operands[i];
        struct access access = {.address = operand->address,
                                .pc = parked->uop.pc,
                                .number = number,
                                .size = (uint16_t)max_u64(operand->operand.size, 1),
                                .cause = cause_at_issue(&parked->uop, operand->operand.kind)};
        if (access.cause == CAUSE_COUNT)
            continue;
        if (parked->supplied >> i & 1) {
            core->stats.forwarded_loads++;
            parked->result = max_u64(parked->result, cycle + core->config.forward_latency);
        } else if (access.cause != CAUSE_PREFETCH && access_hits(core, &access, cycle)) {
            parked->result = max_u64(parked->result, cycle + core->timing.data_hit_latency + core->timing.load_latency);
        } else {
            parked->result_waits++;
            access_defer(core, &access, cycle);
        }
    }
}

static void issue(struct core *core, uint64_t number) {
    struct parked *parked = parked_at(core, number);
    struct rob_entry *entry = rob_at(core, number);
    uint64_t now = core->window.now;
    if (parked->forwarded > parked->ready)
        check_for_violation(core, number);
    uint64_t ready = max_u64(parked->ready, max_u64(now, core->units.swept));
    uint64_t cycle = book(core, &parked->uop, ready);
    if (UNLIKELY(cycle == NEVER)) {
        agenda_add_instruction(core, number, max_u64(ready, now + BOOKING_REACH) - BOOKING_REACH / 2);
        return;
    }
    parked->issued = true;
    entry->issued = cycle;
    if (entry->back == STALL_DEPENDENCE && cycle > ready)
        entry->back = STALL_UNITS;
    if (core->timing.in_order)
        issue_keep_order(core, cycle);
    parked->result = max_u64(parked->result, cycle);
    if (parked->uop.load_entries)
        start_accesses(core, number, cycle);
    if (!--parked->result_waits)
        finish(core, number);
}

void issue_resume_woken(struct core *core) {
    for (uint64_t number = core->window.committing; core->window.woken;) {
        uint64_t *word = &core->woken[(number & core->rob_mask) / 64], later = *word >> number % 64;
        if (!later) {
            number = (number | 63) + 1;
            continue;
        }
        number += (uint64_t)__builtin_ctzll(later);
        *word &= ~(UINT64_C(1) << number % 64);
        core->window.woken--;
        if (parked_at(core, number)->issued)
            finish(core, number);
        else
            issue(core, number);
    }
}

static void depend_on_stores(struct core *core, uint64_t number) {
    struct parked *parked = parked_at(core, number);
    for (unsigned i = 0; i < parked->uop.operand_count; i++) {
        const struct memory_operand *operand = &parked->operands[i];
        unsigned size = (unsigned)max_u64(operand->operand.size, 1);
        if (cause_at_issue(&parked->uop, operand->operand.kind) != CAUSE_LOAD)
            continue;
        struct store *store = stores_find(core, operand->address, size, false);
        const struct store *beside =
            core->config.word_violations ? stores_find(core, operand->address, size, true) : store;
        if (beside != store) { /* it supplies nothing, but passing it is a violation */
            parked->supplier_pc = beside->pc;
            depend(core, number, beside->ready, EDGE_FORWARD, (int)core->config.forward_delay - 1);
        }
        if (!store)
            continue;
        if (store_covers(store, operand->address, size)) {
            parked->supplied |= 1U << i;
            parked->supplier_pc = beside->pc;
            depend(core, number, store->ready, EDGE_FORWARD, (int)core->config.forward_delay - 1);
            continue;
        }
        rob_at(core, number)->back = STALL_MEMORY_ORDER;
        if (store->written == NEVER)
            add_edge(core, &store->waiters, number, EDGE_ISSUE, 0);
        else
            raise_time(parked, EDGE_ISSUE, store->written, 0);
    }
}

static void order_in_memory(struct core *core, uint64_t number, const struct fetched *fetched,
                            struct memory_order order) {
    struct parked *parked = parked_at(core, number);
    const struct uop *uop = &fetched->uop;
    if (uop->shape >= SHAPE_GENERAL)
        memcpy(parked->operands, core->queue_operands[fetched - core->queue],
               uop->operand_count * sizeof *parked->operands);
    else
        parked->operands[0] =
            (struct memory_operand){fetched->address, {uop->size, uop->loads ? ACCESS_LOAD : ACCESS_STORE}};
    depend(core, number, core->window.barrier, EDGE_ISSUE, 0);
    depend(core, number, order.after, EDGE_ISSUE, 0);
    depend(core, number, order.beside, uop->loads ? EDGE_RESULT : EDGE_ISSUE, -1); /* its own load need not wait */
    if (uop->loads)
        depend_on_stores(core, number);
    parked->first_store = core->store_queue.tail;
    for (unsigned i = 0; uop->store_entries && i < uop->operand_count; i++)
        if (access_stores(parked->operands[i].operand.kind))
            stores_add(core, number, uop->pc, parked->operands[i].address,
                       (unsigned)max_u64(parked->operands[i].operand.size, 1), UNRESOLVED | number);
}

static ALWAYS_INLINE struct parked *park(struct core *core, uint64_t number, const struct uop *uop) {
    struct parked *parked = parked_at(core, number);
    memset(parked, 0, offsetof(struct parked, uop));
    parked->uop = *uop;
    parked->result_waits = 1;
    rob_at(core, number)->completed = UNRESOLVED;
    return parked;
}

static ALWAYS_INLINE void claim_destinations(struct core *core, uint64_t number, const struct uop *uop) {
    for (unsigned i = 0; i < MAX_DESTINATIONS && uop->destinations[i]; i++)
        core->register_ready[uop->destinations[i]] = UNRESOLVED | number;
}

void issue_general(struct core *core, uint64_t number, const struct fetched *fetched, struct memory_order order) {
    const struct uop *uop = &fetched->uop;
    struct parked *parked = park(core, number, uop);
    parked->ready = core->window.now + core->timing.issue_delay;
    unsigned source = 0;
    for (; source < uop->address_sources; source++)
        depend(core, number, core->register_ready[uop->sources[source]], EDGE_ISSUE, 0);
    for (; source < MAX_SOURCES && uop->sources[source]; source++)
        depend(core, number, core->register_ready[uop->sources[source]], EDGE_RESULT, 0);
    claim_destinations(core, number, uop);
    if (UNLIKELY(uop->updated_base) && !parked->issue_waits)
        core->register_ready[uop->updated_base] = parked->ready + core->config.alu_latency;
    if (uop->operand_count)
        order_in_memory(core, number, fetched, order);
    if (UNLIKELY(uop->shape == SHAPE_SERIAL)) {
        rob_at(core, number)->back = STALL_SERIALIZE;
        core->window.barrier = UNRESOLVED | number;
    }
    if (core->timing.in_order)
        issue_keep_order(core, NEVER + 1);
    if (!parked->issue_waits)
        issue(core, number);
}

void issue_await_load(struct core *core, uint64_t number, const struct uop *uop, const struct access *access) {
    uint64_t cycle = rob_at(core, number)->issued;
    struct parked *parked = park(core, number, uop);
    parked->issued = true;
    parked->result = cycle + 1;
    claim_destinations(core, number, uop);
    access_defer(core, access, cycle);
}
