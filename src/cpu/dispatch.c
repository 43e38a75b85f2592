/* The core's main loop. It goes from instruction to instruction, not from cycle to cycle: the clock jumps to the next
 * dispatch, or to whatever falls due before it. */
#include "cpu/drain.h"
#include "cpu/fetch.h"
#include "cpu/issue.h"
#include "cpu/retire.h"
#include "cpu/sync.h"

#include <inttypes.h>

/* When every instruction so far has committed and, if asked, every store is written. */
static uint64_t drained_cycle(const struct core *core, bool with_stores) {
    if (core->window.committing < core->window.next)
        return NEVER;
    return max_u64(commit_cycle(core, core->window.next - 1), with_stores ? drain_empty_cycle(core) : 0);
}

static ALWAYS_INLINE unsigned store_entries(const struct uop *uop, enum shape shape) {
    return shape < SHAPE_GENERAL ? shape == SHAPE_STORE : uop->store_entries;
}

static ALWAYS_INLINE bool pools_overflow(uint64_t used) {
    return used & (UINT64_MAX / UINT16_MAX * POOL_FULL);
}

/* Gives back the entries of the oldest instructions until the uop fits, and holds dispatch until they are free. Those
 * that are free by then follow at once, so a window with room to spare seldom comes here. */
static ALWAYS_INLINE bool make_room(struct core *core, const struct uop *uop) {
    struct window *window = &core->window;
    const struct entry *entries = core->entries, *entry;
    uint64_t number = window->freed, end = window->committing, mask = core->mask;
    uint64_t used = window->used.word + uop->takes.word;
    do {
        if (number == end) {
            window->freed = number;
            window->used.word = used - uop->takes.word;
            return false;
        }
        entry = &entries[number++ & mask];
        used -= entry->uop->takes.word;
    } while (pools_overflow(used));
    uint64_t release = core->timing.release_latency;
    delay_dispatch(core, slot_cycle(&core->timing.commit, entry->commit_slot) + release);
    uint64_t cycle = slot_cycle(&core->timing.dispatch, window->dispatch_slot);
    uint64_t too_late = slot_from(&core->timing.commit, 0, cycle + 1 - release);
    const struct entry *first = &entries[number & mask], *last = first + side_by_side(core, number, end);
    for (entry = first; entry < last && entry->commit_slot < too_late; entry++)
        used -= entry->uop->takes.word;
    window->freed = number + (uint64_t)(entry - first);
    window->used.word = used - uop->takes.word;
    return true;
}

/* The earliest cycle for its dispatch, going by what is known now, apart from what `dispatch_slot` covers. */
static ALWAYS_INLINE uint64_t dispatch_bound(struct core *core, const struct entry *entry, enum shape shape) {
    const struct uop *uop = entry->uop;
    uint64_t cycle = entry->ready;
    if (store_entries(uop, shape))
        cycle = max_u64(cycle, stores_room_cycle(core, store_entries(uop, shape)));
    if (UNLIKELY(core->units.vacancies <= 0))
        cycle = max_u64(cycle, units_next_vacancy(&core->units));
    if (shape >= SHAPE_GENERAL && uop->shape == SHAPE_SERIAL)
        cycle = max_u64(cycle, drained_cycle(core, uop->op != OP_CSR));
    return cycle;
}

/* Returns the next free slot. */
static ALWAYS_INLINE uint64_t commit(const struct core *core, struct entry *entry, uint64_t next_free) {
    entry->commit_slot = slot_from(&core->timing.commit, next_free, entry->completed + core->timing.commit_latency);
    return entry->commit_slot + 1;
}

static ALWAYS_INLINE void commit_resolved(struct core *core) {
    struct window *window = &core->window;
    struct entry *entry, *last;
    uint64_t slot = window->commit_slot;
    do {
        struct entry *first = entry_at(core, window->committing);
        last = first + side_by_side(core, window->committing, window->next);
        for (entry = first; entry < last && !(entry->completed & UNRESOLVED); entry++)
            slot = commit(core, entry, slot);
        window->committing += (uint64_t)(entry - first);
    } while (UNLIKELY(entry == last && window->committing < window->next));
    window->commit_slot = slot;
}

/* Follows through whatever has become known: results, commits, stores, and loads that waited for those stores. */
static NEVER_INLINE void propagate(struct core *core) {
    struct window *window = &core->window;
    do {
        if (window->woken)
            issue_resume_woken(core);
        commit_resolved(core);
        if (core->store_queue.awaited < window->committing || core->store_queue.wake <= window->now)
            drain_run(core);
    } while (window->woken);
    if (core->retire.milestone < window->committing)
        retire_plan(core);
    else
        window->watched = min_u64(core->store_queue.awaited, core->retire.milestone);
}

/* Books an issue cycle for a quick path. Fails if `ready` is UNRESOLVED or the cycle is out of reach. */
static ALWAYS_INLINE bool book_quickly(struct core *core, struct entry *entry, uint64_t ready, uint64_t now,
                                       enum shape shape) {
    uint64_t needs = entry->uop->needs, cycle = ready;
    if (UNLIKELY(cycle >= now + BOOKING_REACH))
        return false;
    if (UNLIKELY(!units_try_book(&core->units, cycle, needs))) {
        cycle = units_find(&core->units, cycle + 1, needs, now);
        if (shape != SHAPE_LOAD)
            entry->notes.back = STALL_UNITS;
        if (UNLIKELY(cycle >= now + BOOKING_REACH))
            return false;
        units_book(&core->units, cycle, needs);
    }
    entry->issued = cycle;
    if (UNLIKELY(core->timing.in_order))
        issue_keep_order(core, cycle);
    return true;
}

static ALWAYS_INLINE void complete_quickly(struct core *core, struct entry *entry, const struct uop *uop,
                                           uint64_t result) {
    uint64_t completed = entry->completed = result + uop->latency;
    for (unsigned i = 0; i < QUICK_DESTINATIONS; i++)
        core->register_ready[uop->destinations[i]] = completed;
    core->register_ready[0] = 0;
    if (UNLIKELY(entry->notes.marks & MARK_HOLDS_FETCH))
        fetch_redirect(core, entry);
}

/* These return whether the result is known and the general path was not needed. */
static ALWAYS_INLINE bool load_quickly(struct core *core, uint64_t number, struct entry *entry, uint64_t ready,
                                       uint64_t now) {
    const struct uop *uop = entry->uop;
    struct memory_order order = stores_order(core, uop->pc, true, false);
    ready = max_u64(ready, max_u64(core->window.barrier, order.after));
    const struct store *store =
        ready & UNRESOLVED ? NULL : stores_find(core, entry->address, uop->size, core->config.word_violations);
    if (store) {
        bool may_violate = core->config.disambiguation == DISAMBIGUATE_STORE_SETS && store->ready > ready + 1;
        if (store->ready & UNRESOLVED || may_violate || !store_covers(store, entry->address, uop->size))
            ready = UNRESOLVED;
        else
            ready = max_u64(ready, store->ready + core->config.forward_delay - 1);
    }
    if (!book_quickly(core, entry, ready, now, SHAPE_LOAD)) {
        issue_park_access(core, number, order);
        return false;
    }
    uint64_t result = entry->issued;
    if (store) {
        core->stats.forwarded_loads++;
        result += core->config.forward_latency;
    } else {
        uint64_t physical = 0;
        enum attempt attempt = access_attempt(core, ATTEMPT_UNTRANSLATED, entry->address, &physical, uop->pc,
                                              CAUSE_LOAD, uop->size, result);
        if (UNLIKELY(attempt != ATTEMPT_HIT)) {
            issue_await_load(core, number, attempt == ATTEMPT_TRANSLATED, physical);
            return false;
        }
        result += core->timing.load_to_use;
    }
    if (!(uop->needs & LEAVES_QUEUE))
        issue_leave_queue(core, result);
    complete_quickly(core, entry, uop, result);
    return true;
}

static ALWAYS_INLINE bool store_quickly(struct core *core, uint64_t number, struct entry *entry, uint64_t ready,
                                        uint64_t now) {
    const struct uop *uop = entry->uop;
    struct memory_order order = stores_order(core, uop->pc, false, true);
    uint64_t beside = order.beside & UNRESOLVED ? UNRESOLVED : max_u64(order.beside, 1) - 1;
    ready = max_u64(max_u64(ready, beside), max_u64(core->window.barrier, order.after));
    if (!book_quickly(core, entry, ready, now, SHAPE_STORE)) {
        issue_park_access(core, number, order);
        return false;
    }
    complete_quickly(core, entry, uop, entry->issued);
    stores_add(core, number, uop->pc, entry->address, uop->size, entry->completed);
    return true;
}

static ALWAYS_INLINE bool schedule(struct core *core, uint64_t number, struct entry *entry, uint64_t now,
                                   enum shape shape) {
    if (shape >= SHAPE_GENERAL) {
        issue_general(core, number);
        return false;
    }
    const struct uop *uop = entry->uop;
    const uint64_t *registers = core->register_ready;
    uint64_t ready = max_u64(max_u64(max_u64(registers[uop->sources[0]], registers[uop->sources[1]]),
                                     max_u64(registers[uop->sources[2]], registers[uop->sources[3]])),
                             now + core->timing.issue_delay);
    if (shape == SHAPE_LOAD)
        return load_quickly(core, number, entry, ready, now);
    if (shape == SHAPE_STORE)
        return store_quickly(core, number, entry, ready, now);
    if (!book_quickly(core, entry, ready, now, shape)) {
        issue_park_compute(core, number);
        return false;
    }
    complete_quickly(core, entry, uop, entry->issued);
    return true;
}

/* Notes why dispatch had to wait until now, for the instructions that find the ROB empty. */
static void blame(struct core *core, enum stall cause) {
    hold_dispatch(core, core->window.now, cause);
}

static ALWAYS_INLINE void enter_window(struct core *core, uint64_t number, struct entry *entry, uint64_t now,
                                       enum shape shape) {
    struct window *window = &core->window;
    const struct uop *uop = entry->uop;
    if (UNLIKELY(--core->units.vacancies < 0 || now > core->units.swept + SWEEP_LAG))
        units_sweep(&core->units, now + core->timing.issue_delay);

    if (shape >= SHAPE_GENERAL && uop->shape == SHAPE_SERIAL && now > entry->ready && window->floor < now)
        blame(core, STALL_SERIALIZE);
    if (store_entries(uop, shape) && UNLIKELY(stores_room_cycle(core, store_entries(uop, shape)) == now))
        blame(core, STALL_STORE_BUFFER);

    entry->dispatched = now;
    if (UNLIKELY(window->floor == now) && now > entry->ready) {
        entry->notes.front = window->floor_cause;
        entry->notes.marks |= MARK_HELD_BACK;
    }
    window->next = number + 1;
    window->used.word += uop->takes.word;
    bool resolved = schedule(core, number, entry, now, shape) || entry->completed != UNRESOLVED;
    if (resolved && window->committing == number) {
        window->commit_slot = commit(core, entry, window->commit_slot);
        window->committing = number + 1;
        if (shape == SHAPE_STORE && core->store_queue.awaited == number && number < core->retire.milestone) {
            drain_newest(core, slot_cycle(&core->timing.commit, entry->commit_slot));
            window->watched = core->retire.milestone;
        } else if (number >= window->watched) {
            propagate(core);
        }
    }
}

/* Moves the clock on to a cycle, unless an event elsewhere or other work of the core's comes first. */
static ALWAYS_INLINE bool advance_to(struct core *core, uint64_t cycle, const tick_t *horizon) {
    struct event_queue *queue = core->component.queue;
    tick_t when = cycle * core->timing.period;
    if (UNLIKELY(when >= *horizon) && when > queue->now)
        return false;
    queue->now = when;
    core->window.now = cycle;
    return true;
}

/* If it returns false, `cycle` is the earliest in which the instruction might be dispatched. */
static ALWAYS_INLINE bool dispatch_as(struct core *core, uint64_t number, struct entry *entry, const tick_t *horizon,
                                      uint64_t *cycle, enum shape shape) {
    uint64_t slot = slot_from(&core->timing.dispatch, core->window.dispatch_slot, dispatch_bound(core, entry, shape));
    uint64_t now = *cycle = slot_cycle(&core->timing.dispatch, slot);
    if (UNLIKELY(now >= core->window.next_action) || !advance_to(core, now, horizon))
        return false;
    core->window.dispatch_slot = slot + 1;
    enter_window(core, number, entry, now, shape);
    return true;
}

static NEVER_INLINE bool dispatch_general(struct core *core, uint64_t number, const tick_t *horizon, uint64_t *cycle) {
    return dispatch_as(core, number, entry_at(core, number), horizon, cycle, SHAPE_GENERAL);
}

static NEVER_INLINE bool pass_marker(struct core *core, const tick_t *horizon, uint64_t *cycle) {
    struct window *window = &core->window;
    struct marker marker = core->markers[window->markers % MARKER_RING].marker;
    uint64_t bound = marker.kind != MARKER_WAIT                         ? drained_cycle(core, true)
                     : sync_can_pass(core, marker.thread, marker.value) ? component_cycle(&core->component)
                                                                        : NEVER;
    *cycle = window->stopped ? NEVER : max_u64(bound, slot_cycle(&core->timing.dispatch, window->dispatch_slot));
    if (*cycle >= window->next_action || !advance_to(core, *cycle, horizon))
        return false;
    blame(core, STALL_SYNC);
    window->markers++;
    window->next_marker =
        window->markers < core->reader.markers ? core->markers[window->markers % MARKER_RING].before : UINT64_MAX;
    if (core->fetch.wait == FETCH_FOR_READER && !core->reader.ended)
        fetch_resume(core, window->now);
    if (marker.kind == MARKER_SIGNAL) {
        sync_signal(core, marker.thread, marker.value);
    } else if (marker.kind == MARKER_END) {
        DEBUG_LOG(&core->component, DEBUG_CORE, "finished");
        window->finished = true;
        sync_leave(core);
        if (core->setup.on_finish)
            core->setup.on_finish(core->setup.context, core);
    }
    return true;
}

static ALWAYS_INLINE bool dispatch(struct core *core, uint64_t number, struct entry *entry, const tick_t *horizon,
                                   uint64_t *cycle) {
    if (UNLIKELY(pools_overflow(core->window.used.word + entry->uop->takes.word)) &&
        (core->window.stopped || !make_room(core, entry->uop))) {
        *cycle = NEVER;
        return false;
    }
    if (entry->uop->shape == SHAPE_COMPUTE)
        return dispatch_as(core, number, entry, horizon, cycle, SHAPE_COMPUTE);
    if (entry->uop->shape == SHAPE_LOAD)
        return dispatch_as(core, number, entry, horizon, cycle, SHAPE_LOAD);
    if (entry->uop->shape == SHAPE_STORE)
        return dispatch_as(core, number, entry, horizon, cycle, SHAPE_STORE);
    uint64_t general_cycle; /* so that `cycle` can stay in a register */
    bool dispatched = dispatch_general(core, number, horizon, &general_cycle);
    *cycle = general_cycle;
    return dispatched;
}

/* Dispatches until an instruction must wait, and returns the earliest cycle for that one. Within a run it need not
 * look for markers or wrap the ring, which spares about 3% of the host's instructions. */
static ALWAYS_INLINE uint64_t dispatch_run(struct core *core, const tick_t *horizon) {
    struct window *window = &core->window;
    for (;; fetch_run(core)) {
        uint64_t number = window->next, cycle, marker_cycle;
        if (LIKELY(number < window->run_end)) {
            for (struct entry *entry = entry_at(core, number);; entry++) {
                if (!dispatch(core, number, entry, horizon, &cycle))
                    return cycle;
                if (UNLIKELY(++number >= window->run_end))
                    break;
                if (window->fetch_lead && !fetch_one(core, entry + window->fetch_lead))
                    break;
            }
        } else if (UNLIKELY(number == window->next_marker)) {
            if (!pass_marker(core, horizon, &marker_cycle))
                return marker_cycle;
        } else if (number == core->fetch.cursor) {
            return NEVER;
        }
    }
}

/* Does everything but dispatch that is due in this cycle. */
static NEVER_INLINE void serve(struct core *core) {
    struct window *window = &core->window;
    delay_dispatch(core, window->now);
    if (core->units.vacancies <= 0 || window->now > core->units.swept + SWEEP_LAG)
        units_sweep(&core->units, window->now);
    retire_fire_due(core);
    window->next_action = NEVER;
    agenda_run(core);
    if (window->woken || core->store_queue.wake <= window->now)
        propagate(core);
    if (min_u64(core->fetch.wake, core->fetch.stray_cycle) != NEVER || fetch_has_room(core))
        fetch_serve(core);
    core_plan(core, min_u64(min_u64(agenda_next(core), core->retire.wake), core->store_queue.wake));
}

tick_t core_step(struct core *core, bool alone) {
    static const tick_t no_further = 0;
    struct window *window = &core->window;
    const tick_t *horizon = alone ? &core->component.queue->horizon : &no_further;
    uint64_t first = window->next, cycle;
    retire_notice_new_count(core);
    for (;;) {
        cycle = dispatch_run(core, horizon);
        if (cycle < window->next_action)
            break;
        cycle = window->next_action;
        if (cycle >= NEVER || !advance_to(core, cycle, horizon))
            break;
        serve(core);
    }
    core->component.progress += window->next - first;
    return cycle >= NEVER ? TICK_NEVER : cycle * core->timing.period;
}
