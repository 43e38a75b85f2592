/* There are two loops. While every instruction so far has its commit slot, the next gets its own at once, and a store
 * is drained in the same pass. Behind an unresolved instruction nothing commits, and many are parked. */
#include "cpu/stretch.h"

#include "cpu/drain.h"
#include "cpu/fetch.h"
#include "cpu/quick.h"
#include "cpu/room.h"

/* Until the stretch ends, the window's own copies of these are stale, and so are its cursors and the queue's time. */
struct pace {
    struct entry *entry;
    struct room room;
    uint64_t commit_slot; /* if it commits */
    uint64_t latest;      /* booking, if it does not */
};

/* The first three are those of enum quick_outcome. After the others, the instruction is not dispatched. */
enum step { STEP_TIMED, STEP_PARKED, STEP_TO_RESUME, STEP_TOO_LATE, STEP_NO_ROOM, STEP_UNUSUAL };

static NEVER_INLINE struct room find_room(struct core *core, struct room room, uint64_t end) {
    return make_room(core, room, end);
}

static ALWAYS_INLINE void drain_or_await(struct core *core, const struct entry *entry, bool commits) {
    if (core->store_queue.sent + 1 != core->store_queue.tail)
        return;
    struct store *store = store_at(core, core->store_queue.sent);
    if (commits && LIKELY(store->instruction < core->retire.milestone)) {
        drain_new_store(core, store, slot_cycle(&core->timing.commit, entry->commit_slot) + 1);
        return;
    }
    stores_await(core, store->instruction);
    if (commits)
        core->stretch.end = entry + 1;
}

static ALWAYS_INLINE enum step finish(struct core *core, struct pace *pace, const struct quick *quick,
                                      enum quick_outcome outcome, enum shape shape, bool commits) {
    if (outcome != QUICK_TIMED)
        return (enum step)outcome;
    if (commits)
        pace->commit_slot = commit(core, pace->entry, quick->cycle, pace->commit_slot);
    else
        pace->latest = max_u64(pace->latest, quick->cycle);
    if (shape == SHAPE_STORE)
        drain_or_await(core, pace->entry, commits);
    return STEP_TIMED;
}

static ALWAYS_INLINE enum step step(struct core *core, struct pace *pace, bool commits) {
    struct entry *entry = pace->entry;
    const struct uop *uop = entry->uop;
    struct room *room = &pace->room;
    room->used += uop->takes.word;
    if (UNLIKELY(pools_overflow(room->used))) {
        *room = find_room(core, *room, commits ? number_of(core, entry) : core->window.committing);
        if (UNLIKELY(pools_overflow(room->used)))
            return STEP_NO_ROOM;
        uop = entry->uop;
    }
    uint64_t slot = slot_from(&core->timing.dispatch, room->dispatch_slot, entry->ready);
    uint64_t now = slot_cycle(&core->timing.dispatch, slot);
    if (UNLIKELY(now >= core->stretch.limit))
        return STEP_TOO_LATE;
    struct quick quick = {entry, uop, now, now + 1};
    if (entry->notes.shape == SHAPE_COMPUTE) {
        room->dispatch_slot = slot + 1;
        entry->dispatched = now;
        return finish(core, pace, &quick, quick_compute(core, &quick, !commits), SHAPE_COMPUTE, commits);
    }
    if (entry->notes.shape == SHAPE_LOAD) {
        room->dispatch_slot = slot + 1;
        entry->dispatched = core->window.now = now;
        return finish(core, pace, &quick, quick_load(core, &quick, !commits), SHAPE_LOAD, commits);
    }
    if (UNLIKELY(entry->notes.shape != SHAPE_STORE || stores_room_cycle(core, 1) >= now))
        return STEP_UNUSUAL;
    room->dispatch_slot = slot + 1;
    entry->dispatched = core->window.now = now;
    return finish(core, pace, &quick, quick_store(core, &quick, !commits), SHAPE_STORE, commits);
}

/* The limit, or if that is sooner, the first cycle to which the clock cannot move in place. */
static uint64_t within_horizon(const struct core *core, uint64_t limit, tick_t horizon) {
    tick_t unreachable = max_u64(horizon, component_now(&core->component) + 1);
    return component_cycle_at(&core->component, min_u64(unreachable, limit * core->timing.period));
}

/* Fetch may send a packet, and so bring the limit nearer. Returns whether it still keeps pace with dispatch. */
static NEVER_INLINE bool fetch_marked_in_stretch(struct core *core, struct entry *entry, uint64_t now,
                                                 const tick_t *horizon) {
    tick_t before = *horizon;
    core->window.now = now;
    core->component.queue->now = now * core->timing.period;
    fetch_marked(core, entry);
    core->stretch.limit = min_u64(core->stretch.limit, core->window.next_action);
    if (*horizon != before)
        core->stretch.limit = within_horizon(core, core->stretch.limit, *horizon);
    return core->window.run_end;
}

/* Leaves `entry` at the first that is not dispatched. */
static ALWAYS_INLINE enum step take_steps(struct core *core, struct pace *pace, const tick_t *horizon, bool commits) {
    for (;;) {
        enum step last = step(core, pace, commits);
        if (UNLIKELY(last >= STEP_TOO_LATE)) {
            pace->room.used -= pace->entry->uop->takes.word;
            return last;
        }
        const struct entry *done = pace->entry++;
        if (UNLIKELY(last >= (commits ? STEP_PARKED : STEP_TO_RESUME) || pace->entry == core->stretch.end))
            return last;
        if (!core->window.fetch_lead)
            continue;
        struct entry *fetched = pace->entry - 1 + core->window.fetch_lead;
        if (LIKELY(fetch_is_plain(fetched)))
            fetch_one_plain(core, fetched, done->dispatched);
        else if (!fetch_marked_in_stretch(core, fetched, done->dispatched, horizon))
            return last;
    }
}

static ALWAYS_INLINE uint64_t wait_for(const struct core *core, const struct entry *entry, const tick_t *horizon) {
    const struct rate *rate = &core->timing.dispatch;
    uint64_t cycle = slot_cycle(rate, slot_from(rate, core->window.dispatch_slot, entry->ready));
    tick_t when = cycle * core->timing.period;
    return cycle >= core->window.next_action || (when >= *horizon && when > component_now(&core->component)) ? cycle
                                                                                                             : 0;
}

static ALWAYS_INLINE uint64_t run(struct core *core, const tick_t *horizon, bool commits) {
    struct window *window = &core->window;
    uint64_t count = min_u64(window->run_end - window->next, (uint64_t)core->units.vacancies);
    if (commits)
        count = min_u64(count - 1, max_u64(window->watched, window->next) - window->next) + 1;
    struct pace pace = {
        entry_at(core, window->next), {window->used.word, window->dispatch_slot}, window->commit_slot, 0};
    core->stretch.end = pace.entry + count;
    core->stretch.limit =
        within_horizon(core, min_u64(window->next_action, core->units.swept + SWEEP_LAG + 1), *horizon);

    enum step last = take_steps(core, &pace, horizon, commits);

    window->dispatch_slot = pace.room.dispatch_slot;
    window->used.word = pace.room.used;
    count = (uint64_t)(pace.entry - entry_at(core, window->next));
    if (count) {
        window->next += count;
        core->units.vacancies -= (int64_t)count;
        window->now = pace.entry[-1].dispatched;
        core->component.queue->now = window->now * core->timing.period;
    }
    if (commits) {
        window->commit_slot = pace.commit_slot;
        window->committing = window->next - (last == STEP_PARKED || last == STEP_TO_RESUME);
    } else {
        units_note(&core->units, pace.latest);
    }
    if (last >= STEP_TOO_LATE)
        return last == STEP_TOO_LATE ? wait_for(core, pace.entry, horizon) : last == STEP_NO_ROOM ? NEVER : 0;
    window->run_end = 0;
    if (last == STEP_TO_RESUME)
        issue_resume(core, window->next - 1);
    else if (last == STEP_TIMED && pace.entry[-1].notes.marks & MARK_HOLDS_FETCH)
        fetch_redirect(core, pace.entry - 1);
    return 0;
}

static NEVER_INLINE uint64_t run_committing(struct core *core, const tick_t *horizon) {
    return run(core, horizon, true);
}

static NEVER_INLINE uint64_t run_behind(struct core *core, const tick_t *horizon) {
    return run(core, horizon, false);
}

uint64_t stretch_run(struct core *core, const tick_t *horizon) {
    return core->window.committing == core->window.next ? run_committing(core, horizon) : run_behind(core, horizon);
}
