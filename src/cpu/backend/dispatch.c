/* The functions here return 0 if dispatch may go on, and otherwise what dispatch_run returns. */
#include "cpu/backend/issue.h"

#define GO_ON UINT64_C(0)

/* In cycles. A longer one would look like a machine that has stopped making progress. */
enum { LONGEST_COPY = 40000000 };

/* Waits for entries of the ROB's pools. */
static ALWAYS_INLINE uint64_t await_entries(struct backend *backend, uint64_t takes) {
    struct rob *rob = &backend->rob;
    uint64_t cycle = rob_make_room(rob, &rob->account, takes);
    if (cycle == NEVER)
        return NEVER;
    dispatch_hold(&backend->dispatch, cycle, STALL_DISPATCH);
    rob_free_until(rob, &rob->account, dispatch_cycle(&backend->dispatch));
    return GO_ON;
}

static ALWAYS_INLINE int64_t queue_entries(const struct uop *uop) {
    return uop->demand < DEMAND_NOTHING;
}

/* Waits until everything that the micro-op needs has room, and gives the cycle of its dispatch. */
static ALWAYS_INLINE uint64_t await_room(struct backend *backend, struct visit visit, uint64_t limit, uint64_t *cycle) {
    const struct uop *uop = visit.uop;
    struct dispatch *dispatch = &backend->dispatch;
    if (UNLIKELY(pools_overflow(backend->rob.account.used.word + uop->takes.word)) &&
        await_entries(backend, uop->takes.word))
        return NEVER;
    *cycle = dispatch_cycle(dispatch);
    if (visit.kind == UOP_STORE && UNLIKELY(lsq_room_cycle(&backend->lsq, &backend->rob) > *cycle)) {
        if ((*cycle = lsq_room_cycle(&backend->lsq, &backend->rob)) >= NEVER)
            return NEVER;
        dispatch_hold(dispatch, *cycle, STALL_STORE_BUFFER);
    }
    if (UNLIKELY(*cycle >= limit))
        return *cycle;
    if (UNLIKELY(backend->ports.vacancies <= 0) && queue_entries(uop)) {
        if ((*cycle = ports_await_vacancy(&backend->ports, backend->now, *cycle, limit)) >= limit)
            return *cycle;
        dispatch_hold(dispatch, *cycle, STALL_DISPATCH);
    }
    return GO_ON;
}

/* Keeps the times of the micro-op's operands for when it is woken. */
static ALWAYS_INLINE struct waiter *keep_operands(struct backend *backend, struct visit visit) {
    struct waiter *waiter = wakeup_waiter(&backend->wakeup, visit.number);
#pragma GCC unroll 3
    for (unsigned i = 0; i < UOP_SOURCES; i++)
        waiter->sources[i] = backend->scoreboard.ready[visit.uop->sources[i]];
    return waiter;
}

static ALWAYS_INLINE uint64_t start_compute(struct backend *backend, struct visit visit, uint64_t ready) {
    uint64_t result = issue_operation(backend, visit, ready);
    if (UNLIKELY(result & UNRESOLVED))
        keep_operands(backend, visit);
    return result;
}

/* When the store that the predictor names for a load is addressed. */
static NEVER_INLINE uint64_t await_predicted_store(struct backend *backend, const struct uop *uop,
                                                   struct rob_entry *entry, uint64_t predicted) {
    const struct lsq *lsq = &backend->lsq;
    uint64_t addressed = lsq_addressed(lsq, &backend->rob, predicted);
    if (addressed <= entry->dispatched)
        return 0;
    /* Stores of a set issue in order, so the wait is of use if the load overlaps this one or one that is still to
     * issue. */
    uint64_t candidate = lsq_candidate(&backend->lsq, uop, entry->dispatched);
    if (candidate && store_sets_keeps_distance(&backend->store_sets, uop->pc, lsq->tail - candidate))
        addressed = min_u64(addressed, lsq_addressed(lsq, &backend->rob, candidate));
    bool needless = !candidate || lsq_addressed(lsq, &backend->rob, candidate) <= entry->dispatched;
    store_sets_judge(&backend->store_sets, uop->pc, needless);
    entry->back = needless ? STALL_STORE_SETS : entry->back;
    return addressed;
}

static ALWAYS_INLINE uint64_t start_load(struct backend *backend, struct visit visit, uint64_t ready) {
    struct lsq *lsq = &backend->lsq;
    const struct uop *uop = visit.uop;
    struct rob_entry *entry = visit.entry;
    uint64_t order = backend->scoreboard.ready[BARRIER_REGISTER];
    const uint64_t *predicted = store_sets_look_up(&backend->store_sets, uop->pc);
    entry->back = STALL_LEVEL;
    if (UNLIKELY(predicted))
        order = max_u64(order, await_predicted_store(backend, uop, entry, *predicted));
    if (UNLIKELY(lsq->orders_loads))
        order = max_u64(order, lsq_addressed(lsq, &backend->rob, lsq->tail - 1));
    uint64_t store = visit.kind == UOP_LOAD ? lsq_candidate(lsq, uop, entry->dispatched) : 0;

    bool depends_on_stores = store || predicted;
    uint64_t result = UNRESOLVED | visit.number;
    if (LIKELY(!depends_on_stores))
        result = issue_load(backend, visit, (struct load_order){max_u64(ready, order), false});
    if (LIKELY(!(result & UNRESOLVED)))
        return result;
    struct waiter *waiter = keep_operands(backend, visit);
    waiter->order = order;
    waiter->store = store;
    return depends_on_stores ? issue_from_queue(backend, visit.number, ready) : result;
}

static ALWAYS_INLINE uint64_t start_store(struct backend *backend, struct visit visit, uint64_t ready) {
    struct lsq *lsq = &backend->lsq;
    uint64_t order = backend->scoreboard.ready[BARRIER_REGISTER];
    const struct uop *uop = visit.uop;
    uint64_t *latest_of_set = store_sets_look_up(&backend->store_sets, uop->pc);
    if (lsq->orders_stores || latest_of_set)
        order = max_u64(order, lsq_addressed(lsq, &backend->rob, lsq->orders_stores ? lsq->tail - 1 : *latest_of_set));
    if (latest_of_set)
        *latest_of_set = lsq->tail;
    uint64_t result = issue_operation(backend, visit, max_u64(ready, store_order_cycle(lsq, order)));
    if (UNLIKELY(result & UNRESOLVED))
        keep_operands(backend, visit)->order = order;
    lsq_add_store(lsq, visit.number, uop, result, backend->scoreboard.ready[uop->store_data]);
    return result;
}

/* Puts a micro-op that is dispatched in that cycle in the issue queue. */
static ALWAYS_INLINE void start_uop(struct backend *backend, struct visit visit, uint64_t cycle) {
    backend->ports.vacancies -= queue_entries(visit.uop);
    uint64_t ready = max_u64(scoreboard_read(&backend->scoreboard, visit.uop), cycle + backend->issue_delay);
    uint64_t result = visit.kind == UOP_COMPUTE ? start_compute(backend, visit, ready)
                      : visit.kind == UOP_STORE ? start_store(backend, visit, ready)
                                                : start_load(backend, visit, ready);
    visit.entry->result = result;
    scoreboard_write(&backend->scoreboard, visit.uop, result);
    backend->rob.tail++;
}

/* For a micro-op with one of UOP_DISPATCH_MARKS, once it has been dispatched. */
static NEVER_INLINE uint64_t await_marked(struct backend *backend, uint64_t number) {
    struct dispatch *dispatch = &backend->dispatch;
    unsigned marks = rob_uop(&backend->rob, number)->marks;
    const struct rob_entry *entry = rob_entry(&backend->rob, number);
    dispatch->held_by = number;
    if (marks & UOP_HOLDS_DISPATCH) {
        if (entry->result & UNRESOLVED)
            return NEVER;
        dispatch_hold(dispatch, entry->result, marks & UOP_SERIALIZES ? STALL_SERIALIZE : STALL_DISPATCH);
        backend->stats.syscalls += marks & UOP_SERIALIZES && rob_uop(&backend->rob, number)->op == OP_SYSCALL;
    } else if (marks & UOP_KEEPS_ORDER) {
        if (entry->issued == NEVER)
            return NEVER;
        dispatch_hold(dispatch, entry->issued - backend->issue_delay, STALL_DISPATCH);
    }
    dispatch->held_by = 0;
    return GO_ON;
}

/* In a staged core, a micro-op is dispatched in the cycle of its issue. */
static uint64_t await_issue(struct backend *backend, const struct uop *uop, uint64_t limit, uint64_t *cycle) {
    uint64_t issue = staged_issue_cycle(backend, uop, *cycle);
    if (issue > *cycle && issue < NEVER)
        dispatch_hold(&backend->dispatch, issue, STALL_DEPENDENCE);
    return (*cycle = issue) < limit ? GO_ON : issue;
}

static ALWAYS_INLINE uint64_t dispatch_uop(struct backend *backend, struct visit visit, uint64_t limit, bool staged) {
    struct dispatch *dispatch = &backend->dispatch;
    const struct uop *uop = visit.uop;
    uint64_t cycle, wait = await_room(backend, visit, limit, &cycle);
    if (UNLIKELY(wait) || (staged && (wait = await_issue(backend, uop, limit, &cycle))))
        return wait;

    struct rob_entry *entry = visit.entry;
    backend->rob.account.used.word += uop->takes.word;
    dispatch->slot += uop->slots;
    entry->dispatched = cycle;
    entry->waiters = 0;
    entry->missed_tlb = false;
    entry->front = dispatch->cause;
    dispatch->cause = STALL_DISPATCH;
    visit.number = backend->rob.tail;
    if (staged) {
        backend->rob.tail++;
        staged_issue(backend, visit.number);
    } else {
        start_uop(backend, visit, cycle);
    }
    return visit.marks & UOP_DISPATCH_MARKS ? await_marked(backend, backend->rob.tail - 1) : GO_ON;
}

/* The compiler makes a copy of dispatch_uop for each usual kind. */
static ALWAYS_INLINE uint64_t dispatch_by_kind(struct backend *backend, const struct uop *uop, struct rob_entry *entry,
                                               uint64_t limit, bool staged) {
#define AS(kind, marks) dispatch_uop(backend, (struct visit){uop, entry, 0, kind, marks}, limit, staged)
    bool plain = !staged && LIKELY(!(uop->marks & (UOP_DISPATCH_MARKS | UOP_KEEPS_PORT)));
    return plain && uop->kind == UOP_COMPUTE ? AS(UOP_COMPUTE, 0)
           : plain && uop->kind == UOP_LOAD  ? AS(UOP_LOAD, 0)
           : plain && uop->kind == UOP_STORE ? AS(UOP_STORE, 0)
                                             : AS(uop->kind, uop->marks);
#undef AS
}

/* For a bundle with one of BUNDLE_DISPATCH_MARKS. A marker concerns other cores, so it is passed on the real clock. */
static NEVER_INLINE uint64_t await_older_work(struct backend *backend, const struct bundle *bundle) {
    const struct rob *rob = &backend->rob;
    bool is_marker = bundle->marks & BUNDLE_IS_MARKER;
    uint64_t cycle = is_marker ? backend->now : 0;
    if (bundle->marks & BUNDLE_AWAITS_COMMITS)
        cycle = max_u64(cycle, rob->head < rob->tail ? NEVER : rob_commit_cycle(rob, rob->tail - 1));
    if (bundle->marks & BUNDLE_AWAITS_STORES)
        cycle = max_u64(cycle, lsq_empty_cycle(&backend->lsq));
    if (cycle >= NEVER)
        return NEVER;
    bool copies = is_marker && bundle->marker.kind == MARKER_KERNEL_COPY;
    /* One cause takes the whole gap, so a copy that follows a wait for a pipe must not take the blame for that wait. */
    enum stall cause = is_marker && (!copies || backend->dispatch.cause == STALL_SYNC) ? STALL_SYNC : STALL_SERIALIZE;
    dispatch_hold(&backend->dispatch, cycle, cause);
    if (!is_marker)
        return GO_ON;
    if (dispatch_cycle(&backend->dispatch) > backend->now)
        return dispatch_cycle(&backend->dispatch);
    if (!sync_can_pass(backend->component, bundle->marker)) {
        waiting_block(backend);
        return NEVER;
    }
    sync_pass(backend->component, bundle->marker);
    uint64_t copying = copies ? min_u64(bundle->marker.value / backend->config.kernel_copy_width, LONGEST_COPY) : 0;
    dispatch_hold(&backend->dispatch, waiting_pass(backend, bundle->marker) + copying, cause);
    return GO_ON;
}

/* Fused micro-ops take no ROB entry, so the ring can fill before the ROB does. That stalls dispatch in the same way. */
static uint64_t await_ring(struct backend *backend) {
    struct rob *rob = &backend->rob;
    /* What is freed here may commit in this very cycle, so a count event must get its turn before it is counted. */
    if (UNLIKELY(rob->tail == rob->account.freed + rob->span))
        return await_entries(backend, 0) ? NEVER : dispatch_cycle(&backend->dispatch);
    uint64_t cycle = dispatch_cycle(&backend->dispatch);
    if (cycle > backend->now)
        return cycle;
    /* All that are freed have committed by now, so they can be counted and their places used again. */
    if (backend->fetch.uop_cursor > backend->accounts.cursor + rob->span)
        accounts_count_until(backend, rob->account.freed);
    return GO_ON;
}

/* `staged` is a constant, so that other cores do not pay for the test. */
static ALWAYS_INLINE uint64_t dispatch_bundles(struct backend *backend, bool staged) {
    struct dispatch *dispatch = &backend->dispatch;
    struct rob *rob = &backend->rob;
    uint64_t wait;
    dispatch->slot = slot_from(&dispatch->rate, dispatch->slot, backend->now);
    if (UNLIKELY(backend->mmu->in_kernel_until > backend->now))
        dispatch_hold(dispatch, backend->mmu->in_kernel_until, STALL_TRANSLATION);
    if ((UNLIKELY(dispatch->held_by) && (wait = await_marked(backend, dispatch->held_by))) ||
        (wait = await_ring(backend)))
        return wait;

    uint64_t limit = backend->now + (backend->memory.in_use ? DISPATCH_LEAD_DURING_MISS : DISPATCH_LEAD);
    uint64_t stop = rob->tail + rob_side_by_side(rob, rob->tail, rob->account.freed + rob->span);
    const struct uop *uop = rob_uop(rob, rob->tail);
    struct rob_entry *entry = rob_entry(rob, rob->tail);
    for (; dispatch->bundle < backend->fetch.cursor; dispatch->bundle++) {
        const struct bundle *bundle = frontend_bundle(backend->frontend, dispatch->bundle);
        struct queued_bundle *queued = fetch_queued(&backend->fetch, dispatch->bundle);
        if (UNLIKELY(queued->ready == NEVER))
            return NEVER;
        dispatch_hold(dispatch, queued->ready, queued->cause);
        if (UNLIKELY(bundle->marks & BUNDLE_DISPATCH_MARKS) &&
            rob->tail == frontend_bundle(backend->frontend, dispatch->bundle - 1)->end &&
            (wait = await_older_work(backend, bundle)))
            return wait;
        for (uint64_t end = min_u64(bundle->end, stop); rob->tail < end; uop++, entry++)
            if (UNLIKELY(wait = dispatch_by_kind(backend, uop, entry, limit, staged)))
                return wait;
        if (UNLIKELY(bundle->end > stop))
            return dispatch_cycle(dispatch);
        if (UNLIKELY(bundle->marks & BUNDLE_AWAITS_RESULT))
            (staged ? staged_mispredict : speculation_begin)(backend, bundle, queued->ready);
    }
    return NEVER;
}

static NEVER_INLINE uint64_t dispatch_staged(struct backend *backend) {
    return dispatch_bundles(backend, true);
}

uint64_t dispatch_run(struct backend *backend) {
    return UNLIKELY(backend->staged) ? dispatch_staged(backend) : dispatch_bundles(backend, false);
}
