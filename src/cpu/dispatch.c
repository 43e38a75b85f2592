/* The core's main loop. It goes from instruction to instruction, not from cycle to cycle: the clock jumps to the next
 * dispatch, or to whatever falls due before it. */
#include "cpu/drain.h"
#include "cpu/fetch.h"
#include "cpu/issue.h"
#include "cpu/park.h"
#include "cpu/quick.h"
#include "cpu/retire.h"
#include "cpu/room.h"
#include "cpu/stretch.h"
#include "cpu/sync.h"

#include <inttypes.h>

/* When every instruction so far has committed and, if asked, every store is written. */
static uint64_t drained_cycle(const struct core *core, bool with_stores) {
    if (core->window.committing < core->window.next)
        return NEVER;
    return max_u64(commit_cycle(core, core->window.next - 1), with_stores ? drain_empty_cycle(core) : 0);
}

/* What a stretch books lies before its last commit. */
static uint64_t latest_booking(const struct core *core) {
    return max_u64(core->units.latest, slot_cycle(&core->timing.commit, core->window.commit_slot));
}

static ALWAYS_INLINE bool find_room(struct core *core, const struct uop *uop) {
    struct window *window = &core->window;
    struct room room = {window->used.word + uop->takes.word, window->dispatch_slot};
    room = make_room(core, room, window->committing);
    window->used.word = room.used - uop->takes.word;
    window->dispatch_slot = room.dispatch_slot;
    return !pools_overflow(room.used);
}

/* The earliest cycle for its dispatch, going by what is known now, apart from what `dispatch_slot` covers. */
static ALWAYS_INLINE uint64_t dispatch_bound(struct core *core, const struct entry *entry) {
    const struct uop *uop = entry->uop;
    uint64_t cycle = entry->ready;
    if (uop->store_entries)
        cycle = max_u64(cycle, stores_room_cycle(core, uop->store_entries));
    if (UNLIKELY(core->units.vacancies <= 0))
        cycle = max_u64(cycle, units_next_vacancy(&core->units, latest_booking(core)));
    if (UNLIKELY(uop->notes.shape == SHAPE_SERIAL))
        cycle = max_u64(cycle, drained_cycle(core, uop->notes.op != OP_CSR));
    return cycle;
}

static ALWAYS_INLINE void commit_resolved(struct core *core) {
    struct window *window = &core->window;
    struct entry *entry, *last;
    uint64_t slot = window->commit_slot;
    do {
        struct entry *first = entry_at(core, window->committing);
        last = first + side_by_side(core, window->committing, window->next);
        for (entry = first; entry < last && !(entry->completed & UNRESOLVED); entry++)
            slot = commit(core, entry, entry->completed, slot);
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

static ALWAYS_INLINE enum quick_outcome time_quickly(struct core *core, struct quick *quick) {
    if (quick->uop->notes.shape == SHAPE_COMPUTE)
        return quick_compute(core, quick, false);
    quick->cycle = max_u64(quick->cycle, core->window.barrier);
    return quick->uop->notes.shape == SHAPE_LOAD ? quick_load(core, quick, false) : quick_store(core, quick, false);
}

static ALWAYS_INLINE void schedule(struct core *core, uint64_t number, struct entry *entry, uint64_t now) {
    if (entry->notes.shape >= SHAPE_GENERAL) {
        park_general(core, number);
        return;
    }
    struct quick quick = {entry, entry->uop, now, now + core->timing.issue_delay};
    enum quick_outcome outcome = time_quickly(core, &quick);
    if (outcome == QUICK_TO_RESUME)
        issue_resume(core, number);
    if (outcome != QUICK_TIMED)
        return;
    units_note(&core->units, entry->issued);
    if (entry->notes.shape == SHAPE_STORE && core->store_queue.sent + 1 == core->store_queue.tail)
        stores_await(core, number);
    if (core->timing.in_order)
        issue_keep_order(core, entry->issued);
    if (entry->notes.marks & MARK_HOLDS_FETCH)
        fetch_redirect(core, entry);
}

/* Commits the newest instruction if it can, and does what waits for that. */
static ALWAYS_INLINE void follow_up(struct core *core) {
    struct window *window = &core->window;
    uint64_t number = window->next - 1;
    struct entry *entry = entry_at(core, number);
    if (window->committing == number && !(entry->completed & UNRESOLVED)) {
        window->commit_slot = commit(core, entry, entry->completed, window->commit_slot);
        window->committing++;
    }
    if (window->committing == window->next && number >= window->watched)
        propagate(core);
}

/* Notes why dispatch had to wait until now, for the instructions that find the ROB empty. */
static void blame(struct core *core, enum stall cause) {
    hold_dispatch(core, core->window.now, cause);
}

static ALWAYS_INLINE void enter_window(struct core *core, struct entry *entry, uint64_t now) {
    struct window *window = &core->window;
    const struct uop *uop = entry->uop;
    if (UNLIKELY(--core->units.vacancies < 0 || now > core->units.swept + SWEEP_LAG))
        units_sweep(&core->units, now + core->timing.issue_delay, latest_booking(core));

    if (UNLIKELY(uop->notes.shape == SHAPE_SERIAL) && now > entry->ready && window->floor < now)
        blame(core, STALL_SERIALIZE);
    if (uop->store_entries && stores_room_cycle(core, uop->store_entries) == now)
        blame(core, STALL_STORE_BUFFER);

    entry->dispatched = now;
    if (window->floor == now && now > entry->ready) {
        entry->notes.front = window->floor_cause;
        entry->notes.marks |= MARK_HELD_BACK;
    }
    window->next++;
    window->used.word += uop->takes.word;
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

/* The next instruction, whatever it is. Returns 0, or one more than the earliest cycle in which it might go. */
static NEVER_INLINE uint64_t dispatch_one(struct core *core, const tick_t *horizon) {
    struct window *window = &core->window;
    uint64_t number = window->next;
    struct entry *entry = entry_at(core, number);
    if (pools_overflow(window->used.word + entry->uop->takes.word) && (window->stopped || !find_room(core, entry->uop)))
        return NEVER + 1;
    uint64_t slot = slot_from(&core->timing.dispatch, window->dispatch_slot, dispatch_bound(core, entry));
    uint64_t now = slot_cycle(&core->timing.dispatch, slot);
    if (now >= window->next_action || !advance_to(core, now, horizon))
        return now + 1;
    window->dispatch_slot = slot + 1;
    enter_window(core, entry, now);
    schedule(core, number, entry, now);
    follow_up(core);
    if (window->next < window->run_end && window->fetch_lead)
        fetch_one(core, entry + window->fetch_lead);
    return 0;
}

/* Whether the pools are full of instructions that have yet to commit. */
static ALWAYS_INLINE bool is_out_of_room(const struct core *core) {
    const struct window *window = &core->window;
    return window->freed == window->committing &&
           pools_overflow(window->used.word + entry_at(core, window->next)->uop->takes.word);
}

/* Whether the core has other work before the next instruction could go. */
static ALWAYS_INLINE bool is_too_soon(const struct core *core) {
    const struct window *window = &core->window;
    return window->dispatch_slot >= slot_from(&core->timing.dispatch, 0, window->next_action) ||
           entry_at(core, window->next)->ready >= window->next_action;
}

/* Dispatches until an instruction must wait, and returns the earliest cycle for that one. Within a run it need not
 * look for markers or wrap the ring. */
static ALWAYS_INLINE uint64_t dispatch_run(struct core *core, const tick_t *horizon) {
    struct window *window = &core->window;
    for (;; fetch_run(core)) {
        uint64_t cycle;
        if (UNLIKELY(window->next >= window->run_end)) {
            if (window->next != window->next_marker && window->next == core->fetch.cursor)
                return NEVER;
            if (window->next == window->next_marker && !pass_marker(core, horizon, &cycle))
                return cycle;
            continue;
        }
        if (is_too_soon(core) || is_out_of_room(core))
            return NEVER;
        do {
            if (stretch_can_start(core)) {
                if ((cycle = stretch_run(core, horizon)))
                    return cycle;
                if (!window->run_end) {
                    follow_up(core);
                    break;
                }
            }
            if ((cycle = dispatch_one(core, horizon)))
                return cycle - 1;
        } while (window->next < window->run_end);
    }
}

/* Does everything but dispatch that is due in this cycle. */
static NEVER_INLINE void serve(struct core *core) {
    struct window *window = &core->window;
    delay_dispatch(core, window->now);
    if (core->units.vacancies <= 0 || window->now > core->units.swept + SWEEP_LAG)
        units_sweep(&core->units, window->now, latest_booking(core));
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
