/* The core's main loop. It goes from instruction to instruction, not from cycle to cycle: the clock jumps to the next
 * dispatch, or to whatever falls due before it. */
#include "cpu/access.h"
#include "cpu/fetch.h"
#include "cpu/issue.h"
#include "cpu/retire.h"
#include "cpu/sync.h"

#include <inttypes.h>

/* When every instruction so far has committed and, if asked, every store is written. */
static uint64_t drained_cycle(const struct core *core, bool with_stores) {
    if (core->window.committing < core->window.tail)
        return NEVER;
    return max_u64(commit_cycle(core, core->window.tail - 1), with_stores ? stores_empty_cycle(core) : 0);
}

static NEVER_INLINE uint64_t serial_cycle(const struct core *core, const struct fetched *fetched) {
    const struct uop *uop = &fetched->uop;
    if (uop->shape == SHAPE_SERIAL)
        return drained_cycle(core, uop->op != OP_CSR);
    if (uop->op == MARKER_WAIT)
        return sync_can_pass(core, uop->pc, fetched->address) ? 0 : NEVER;
    return drained_cycle(core, true);
}

/* The instruction whose commit leaves `count` entries of a pool free. */
static ALWAYS_INLINE uint64_t pool_holder(const struct core *core, enum pool_kind kind, unsigned count) {
    const struct pool *pool = &core->window.pools[kind];
    return core->takers[kind][(pool->taken + count - 1 - pool->size) & pool->mask];
}

/* Notes the first `most` takers whatever the count, which spares the quick paths a branch. */
static ALWAYS_INLINE void pool_take(struct core *core, enum pool_kind kind, unsigned count, unsigned most) {
    struct pool *pool = &core->window.pools[kind];
    for (unsigned i = 0; i < most; i++)
        core->takers[kind][(pool->taken + i) & pool->mask] = core->window.tail;
    pool->taken += count;
}

/* The earliest cycle for the next dispatch, its width apart, going by what is known now. */
static ALWAYS_INLINE uint64_t dispatch_bound(struct core *core, const struct fetched *fetched) {
    struct window *window = &core->window;
    const struct uop *uop = &fetched->uop;
    uint64_t holder = max_u64(
        max_u64(window->tail - core->timing.rob, pool_holder(core, POOL_LOAD, uop->load_entries)),
        max_u64(pool_holder(core, POOL_INT, uop->int_registers), pool_holder(core, POOL_FP, uop->fp_registers)));
    if (UNLIKELY(window->head == core->fetch.cursor || holder >= window->committing))
        return NEVER;
    uint64_t cycle = max_u64(max_u64(fetched->ready, max_u64(window->floor, window->now)),
                             max_u64(commit_cycle(core, holder) + core->timing.release_latency,
                                     uop->store_entries ? stores_room_cycle(core, uop->store_entries) : 0));
    if (UNLIKELY(core->units.queued >= core->units.queue_size))
        cycle = max_u64(cycle, units_next_vacancy(&core->units));
    if (UNLIKELY(uop->shape >= SHAPE_SERIAL))
        cycle = max_u64(cycle, serial_cycle(core, fetched));
    return cycle;
}

static ALWAYS_INLINE void commit_resolved(struct core *core) {
    struct window *window = &core->window;
    uint64_t number = window->committing, slot = window->commit_slot;
    for (; number < window->tail && rob_at(core, number)->completed != UNRESOLVED; number++, slot++) {
        struct rob_entry *entry = rob_at(core, number);
        entry->commit_slot = slot =
            rate_slot(core->timing.commit, slot, entry->completed + core->timing.commit_latency);
    }
    window->committing = number;
    window->commit_slot = slot;
}

/* Follows through whatever has become known: results, commits, stores, and loads that waited for those stores. */
static NEVER_INLINE void propagate(struct core *core) {
    struct window *window = &core->window;
    do {
        issue_resume_woken(core);
        commit_resolved(core);
        if (core->store_queue.awaited < window->committing || core->store_queue.wake <= window->now)
            stores_drain(core);
    } while (window->woken);
    if (core->retire.milestone < window->committing)
        retire_plan(core);
    else
        window->watched = min_u64(core->store_queue.awaited, core->retire.milestone);
}

/* Books an issue cycle for a quick path. Fails if `ready` is UNRESOLVED or the cycle is out of reach. */
static ALWAYS_INLINE bool book_quickly(struct core *core, const struct uop *uop, struct rob_entry *entry,
                                       uint64_t ready) {
    uint64_t now = core->window.now, cycle = units_find(&core->units, ready, uop->needs, now);
    if (cycle >= now + BOOKING_REACH)
        return false;
    units_book(&core->units, cycle, uop->needs);
    entry->issued = cycle;
    if (!uop->load_entries)
        entry->back = cycle > ready ? STALL_UNITS : STALL_DEPENDENCE;
    if (UNLIKELY(core->timing.in_order))
        issue_keep_order(core, cycle);
    return true;
}

static ALWAYS_INLINE void complete_quickly(struct core *core, const struct uop *uop, struct rob_entry *entry,
                                           uint64_t result) {
    uint64_t completed = entry->completed = result + uop->latency;
    for (unsigned i = 0; i < QUICK_DESTINATIONS; i++)
        core->register_ready[uop->destinations[i]] = completed;
    core->register_ready[0] = 0;
    if (UNLIKELY(uop->marks & MARK_HOLDS_FETCH))
        fetch_redirect(core, uop, completed);
}

static ALWAYS_INLINE bool load_quickly(struct core *core, const struct fetched *fetched, uint64_t number,
                                       uint64_t ready) {
    const struct uop *uop = &fetched->uop;
    struct rob_entry *entry = rob_at(core, number);
    const struct store *store = stores_find(core, fetched->address, uop->size, core->config.word_violations);
    if (store) {
        uint64_t forwarded = store->ready + core->config.forward_delay - 1;
        bool may_violate = core->config.disambiguation == DISAMBIGUATE_STORE_SETS && store->ready > ready + 1;
        if (store->ready & UNRESOLVED || may_violate || !store_covers(store, fetched->address, uop->size))
            return false;
        ready = max_u64(ready, forwarded);
    }
    if (!book_quickly(core, uop, entry, ready))
        return false;
    uint64_t result = entry->issued + core->config.forward_latency;
    if (store) {
        core->stats.forwarded_loads++;
    } else {
        struct access access = {
            .address = fetched->address, .pc = uop->pc, .number = number, .size = uop->size, .cause = CAUSE_LOAD};
        if (!access_hits(core, &access, entry->issued)) {
            issue_await_load(core, number, uop, &access);
            return true;
        }
        result = entry->issued + core->timing.data_hit_latency + core->timing.load_latency;
    }
    if (!(uop->needs & LEAVES_QUEUE))
        issue_leave_queue(core, result);
    complete_quickly(core, uop, entry, result);
    return true;
}

static ALWAYS_INLINE void schedule(struct core *core, const struct fetched *fetched, uint64_t number) {
    const struct uop *uop = &fetched->uop;
    struct rob_entry *entry = rob_at(core, number);
    const uint64_t *registers = core->register_ready;
    uint64_t ready = max_u64(max_u64(max_u64(registers[uop->sources[0]], registers[uop->sources[1]]),
                                     max_u64(registers[uop->sources[2]], registers[uop->sources[3]])),
                             core->window.now + core->timing.issue_delay);
    struct memory_order order = {0};
    if (uop->shape == SHAPE_COMPUTE) {
        if (book_quickly(core, uop, entry, ready)) {
            complete_quickly(core, uop, entry, entry->issued);
            return;
        }
    } else if (uop->shape == SHAPE_LOAD) {
        order = stores_order(core, uop->pc, true, false);
        if (load_quickly(core, fetched, number, max_u64(ready, max_u64(core->window.barrier, order.after))))
            return;
    } else if (uop->shape == SHAPE_STORE) {
        order = stores_order(core, uop->pc, false, true);
        ready = max_u64(max_u64(ready, max_u64(order.beside, 1) - 1), max_u64(core->window.barrier, order.after));
        if (book_quickly(core, uop, entry, ready)) {
            complete_quickly(core, uop, entry, entry->issued);
            stores_add(core, number, uop->pc, fetched->address, uop->size, entry->completed);
            return;
        }
    } else if (uop->operand_count) {
        order = stores_order(core, uop->pc, uop->loads, uop->store_entries);
    }
    issue_general(core, number, fetched, order);
}

/* Notes why dispatch had to wait until now, for the instructions that find the ROB empty. */
static void blame(struct core *core, enum stall cause) {
    core->window.floor = core->window.now;
    core->window.floor_cause = cause;
}

static NEVER_INLINE void pass_marker(struct core *core, const struct fetched *marker) {
    blame(core, STALL_SYNC);
    if (marker->uop.op == MARKER_SIGNAL) {
        sync_signal(core, marker->uop.pc, marker->address);
    } else if (marker->uop.op == MARKER_END) {
        DEBUG_LOG(&core->component, DEBUG_CORE, "finished");
        core->window.finished = true;
        sync_leave(core);
        if (core->setup.on_finish)
            core->setup.on_finish(core->setup.context, core);
    }
}

static ALWAYS_INLINE void enter_window(struct core *core, const struct fetched *fetched) {
    struct window *window = &core->window;
    const struct uop *uop = &fetched->uop;
    uint64_t now = window->now, number = window->tail;
    if (UNLIKELY(core->units.queued >= core->units.queue_size || now > core->units.swept + SWEEP_LAG))
        units_sweep(&core->units, now + core->timing.issue_delay);
    core->units.queued++;
    if (UNLIKELY(number - core->retire.cursor >= core->rob_mask))
        retire_until(core, number - core->timing.rob);

    if (UNLIKELY(uop->shape >= SHAPE_GENERAL)) {
        pool_take(core, POOL_INT, 0, MAX_DESTINATIONS);
        pool_take(core, POOL_FP, 0, MAX_DESTINATIONS);
        if (uop->shape == SHAPE_SERIAL && now > fetched->ready && window->floor < now)
            blame(core, STALL_SERIALIZE);
    }
    pool_take(core, POOL_INT, uop->int_registers, QUICK_DESTINATIONS);
    pool_take(core, POOL_FP, uop->fp_registers, QUICK_DESTINATIONS);
    pool_take(core, POOL_LOAD, uop->load_entries, 1);
    if (uop->store_entries && UNLIKELY(stores_room_cycle(core, uop->store_entries) == now))
        blame(core, STALL_STORE_BUFFER);

    unsigned held_by = window->floor == now ? window->floor_cause : STALL_DISPATCH;
    *rob_at(core, number) = (struct rob_entry){
        .pc = uop->pc,
        .address = fetched->address,
        .dispatched = now,
        .waited = (uint32_t)(now - fetched->ready),
        .front = (uint8_t)(now > fetched->ready ? held_by : fetched->front),
        .back = uop->load_entries ? STALL_LEVEL : STALL_DEPENDENCE,
        .op = uop->op,
        .branch = uop->branch,
        .loads = uop->loads,
        .stores = uop->stores,
        .mispredicted = fetched->mispredicted,
        .counted = uop->counted,
    };
    window->tail++;
    schedule(core, fetched, number);

    struct rob_entry *entry = rob_at(core, number);
    if (window->committing == number && entry->completed != UNRESOLVED) {
        entry->commit_slot =
            rate_slot(core->timing.commit, window->commit_slot, entry->completed + core->timing.commit_latency);
        window->commit_slot = entry->commit_slot + 1;
        if (window->committing++ >= window->watched)
            propagate(core);
    }
}

/* Does everything but dispatch that is due in this cycle. */
static NEVER_INLINE void serve(struct core *core) {
    uint64_t now = core->window.now;
    units_sweep(&core->units, now);
    retire_fire_due(core);
    core->window.next_action = NEVER;
    agenda_run(core);
    propagate(core);
    fetch_serve(core);
    core_plan(core, min_u64(min_u64(agenda_next(core), core->retire.wake), core->store_queue.wake));
}

tick_t core_step(struct core *core, bool alone) {
    struct window *window = &core->window;
    struct event_queue *queue = core->component.queue;
    uint64_t first = window->head;
    tick_t stepped = queue->now, no_further = 0, *horizon = alone ? &queue->horizon : &no_further;
    retire_notice_new_count(core);
    for (;;) {
        const struct fetched *fetched = queue_at(core, window->head);
        uint64_t slot = rate_slot(core->timing.dispatch, window->dispatch_slot, dispatch_bound(core, fetched));
        uint64_t dispatch = rate_cycle(core->timing.dispatch, slot), cycle = min_u64(dispatch, window->next_action);
        tick_t when = cycle * core->timing.period;
        if (UNLIKELY(cycle >= NEVER || (when >= *horizon && when > stepped))) {
            core->component.progress += window->head - first;
            return cycle >= NEVER ? TICK_NEVER : when;
        }
        queue->now = stepped = when;
        window->now = cycle;
        if (UNLIKELY(cycle == window->next_action)) {
            serve(core);
            continue;
        }
        if (UNLIKELY(fetched->uop.shape == SHAPE_MARKER)) {
            pass_marker(core, fetched);
        } else {
            window->dispatch_slot = slot + 1;
            enter_window(core, fetched);
        }
        window->head++;
        if (core->fetch.wait == FETCH_RUNNING)
            core->fetch.room = window->head + core->timing.fetch_queue;
        fetch_run(core);
    }
}
