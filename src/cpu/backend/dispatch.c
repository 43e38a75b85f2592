/* The functions here return 0 if dispatch may go on, and otherwise what dispatch_run returns. */
#include "cpu/backend/issue.h"

#define GO_ON UINT64_C(0)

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

/* Waits until everything that the micro-op needs has room, and gives the cycle of its dispatch. */
static ALWAYS_INLINE uint64_t await_room(struct backend *backend, const struct uop *uop, uint64_t limit,
                                         uint64_t *cycle) {
    struct dispatch *dispatch = &backend->dispatch;
    if (UNLIKELY(pools_overflow(backend->rob.account.used.word + uop->takes.word)) &&
        await_entries(backend, uop->takes.word))
        return NEVER;
    *cycle = dispatch_cycle(dispatch);
    if (uop->kind == UOP_STORE && UNLIKELY(lsq_room_cycle(&backend->lsq, &backend->rob) > *cycle)) {
        if ((*cycle = lsq_room_cycle(&backend->lsq, &backend->rob)) >= NEVER)
            return NEVER;
        dispatch_hold(dispatch, *cycle, STALL_STORE_BUFFER);
    }
    if (UNLIKELY(*cycle >= limit))
        return *cycle;
    if (UNLIKELY(backend->ports.vacancies < backend->ports.table.demands[uop->demand].queue_entries)) {
        if ((*cycle = ports_await_vacancy(&backend->ports, *cycle, limit)) >= limit)
            return *cycle;
        dispatch_hold(dispatch, *cycle, STALL_DISPATCH);
    }
    return GO_ON;
}

/* Keeps the times of the micro-op's operands for when it is woken. */
static ALWAYS_INLINE struct waiter *keep_operands(struct backend *backend, uint64_t number, const struct uop *uop) {
    struct waiter *waiter = wakeup_waiter(&backend->wakeup, number);
#pragma GCC unroll 3
    for (unsigned i = 0; i < UOP_SOURCES; i++)
        waiter->sources[i] = backend->scoreboard.ready[uop->sources[i]];
    return waiter;
}

static ALWAYS_INLINE uint64_t start_compute(struct backend *backend, uint64_t number, const struct uop *uop,
                                            struct rob_entry *entry, uint64_t ready) {
    uint64_t result = issue_operation(backend, number, uop, entry, ready);
    if (UNLIKELY(result & UNRESOLVED))
        keep_operands(backend, number, uop);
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
    bool needless = !candidate || lsq_addressed(lsq, &backend->rob, candidate) <= entry->dispatched;
    store_sets_judge(&backend->store_sets, uop->pc, needless);
    entry->back = needless ? STALL_STORE_SETS : entry->back;
    return addressed;
}

static ALWAYS_INLINE uint64_t start_load(struct backend *backend, uint64_t number, const struct uop *uop,
                                         struct rob_entry *entry, uint64_t ready) {
    struct lsq *lsq = &backend->lsq;
    uint64_t order = backend->scoreboard.ready[BARRIER_REGISTER];
    const uint64_t *predicted = store_sets_look_up(&backend->store_sets, uop->pc);
    entry->back = STALL_LEVEL;
    if (UNLIKELY(predicted))
        order = max_u64(order, await_predicted_store(backend, uop, entry, *predicted));
    if (UNLIKELY(lsq->orders_loads))
        order = max_u64(order, lsq_addressed(lsq, &backend->rob, lsq->tail - 1));
    uint64_t store = uop->kind == UOP_LOAD ? lsq_candidate(lsq, uop, entry->dispatched) : 0;

    bool depends_on_stores = store || predicted;
    uint64_t result = UNRESOLVED | number;
    if (LIKELY(!depends_on_stores))
        result = issue_load(backend, number, uop, entry, (struct load_order){max_u64(ready, order), false});
    if (LIKELY(!(result & UNRESOLVED)))
        return result;
    struct waiter *waiter = keep_operands(backend, number, uop);
    waiter->order = order;
    waiter->store = store;
    return depends_on_stores ? issue_from_queue(backend, number) : result;
}

static ALWAYS_INLINE uint64_t start_store(struct backend *backend, uint64_t number, const struct uop *uop,
                                          struct rob_entry *entry, uint64_t ready) {
    struct lsq *lsq = &backend->lsq;
    uint64_t order = backend->scoreboard.ready[BARRIER_REGISTER];
    uint64_t *latest_of_set = store_sets_look_up(&backend->store_sets, uop->pc);
    if (lsq->orders_stores || latest_of_set)
        order = max_u64(order, lsq_addressed(lsq, &backend->rob, lsq->orders_stores ? lsq->tail - 1 : *latest_of_set));
    if (latest_of_set)
        *latest_of_set = lsq->tail;
    uint64_t result = issue_operation(backend, number, uop, entry, max_u64(ready, store_order_cycle(lsq, order)));
    if (UNLIKELY(result & UNRESOLVED))
        keep_operands(backend, number, uop)->order = order;
    lsq_add_store(lsq, number, uop, result, backend->scoreboard.ready[uop->store_data]);
    return result;
}

/* Puts a micro-op that is dispatched in that cycle in the issue queue. */
static ALWAYS_INLINE void start_uop(struct backend *backend, uint64_t number, const struct uop *uop,
                                    struct rob_entry *entry, uint64_t cycle) {
    backend->ports.vacancies -= backend->ports.table.demands[uop->demand].queue_entries;
    uint64_t ready = max_u64(scoreboard_read(&backend->scoreboard, uop), cycle + backend->issue_delay);
    uint64_t result = uop->kind == UOP_COMPUTE ? start_compute(backend, number, uop, entry, ready)
                      : uop->kind == UOP_STORE ? start_store(backend, number, uop, entry, ready)
                                               : start_load(backend, number, uop, entry, ready);
    entry->result = result;
    scoreboard_write(&backend->scoreboard, uop, result);
    backend->rob.tail = number + 1;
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

static ALWAYS_INLINE uint64_t dispatch_uop(struct backend *backend, uint64_t fetched, uint64_t limit, bool staged) {
    struct dispatch *dispatch = &backend->dispatch;
    struct rob *rob = &backend->rob;
    uint64_t number = rob->tail, cycle;
    const struct uop *uop = rob_uop(rob, number);
    uint64_t wait = await_room(backend, uop, limit, &cycle);
    if (UNLIKELY(wait) || (staged && (wait = await_issue(backend, uop, limit, &cycle))))
        return wait;

    struct rob_entry *entry = rob_entry(rob, number);
    entry->fetched = fetched;
    entry->dispatched = cycle;
    entry->waiters = 0;
    entry->missed_tlb = false;
    entry->front = dispatch->cause;
    dispatch->cause = STALL_DISPATCH;
    dispatch->slot += uop->slots;
    rob->account.used.word += uop->takes.word;
    if (staged) {
        rob->tail = number + 1;
        staged_issue(backend, number);
    } else {
        start_uop(backend, number, uop, entry, cycle);
    }
    return UNLIKELY(uop->marks & UOP_DISPATCH_MARKS) ? await_marked(backend, number) : GO_ON;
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
    if (cycle >= NEVER || (is_marker && !sync_can_pass(backend->component, bundle->marker)))
        return NEVER;
    dispatch_hold(&backend->dispatch, cycle, is_marker ? STALL_SYNC : STALL_SERIALIZE);
    if (!is_marker)
        return GO_ON;
    if (dispatch_cycle(&backend->dispatch) > backend->now)
        return dispatch_cycle(&backend->dispatch);
    sync_pass(backend->component, bundle->marker);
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
    uint64_t ring_end = rob->account.freed + rob->span;
    for (; dispatch->bundle < backend->fetch.cursor; dispatch->bundle++) {
        const struct bundle *bundle = frontend_bundle(backend->frontend, dispatch->bundle);
        struct queued_bundle *queued = fetch_queued(&backend->fetch, dispatch->bundle);
        if (UNLIKELY(queued->ready == NEVER))
            return NEVER;
        dispatch_hold(dispatch, queued->ready, queued->cause);
        if (UNLIKELY(bundle->marks & BUNDLE_DISPATCH_MARKS) && rob->tail == dispatch->bundle_start &&
            (wait = await_older_work(backend, bundle)))
            return wait;
        for (uint64_t end = min_u64(bundle->end, ring_end); rob->tail < end;)
            if ((wait = dispatch_uop(backend, queued->fetched, limit, staged)))
                return wait;
        if (UNLIKELY(rob->tail < bundle->end))
            return dispatch_cycle(dispatch);
        queued->left = max_u64(queued->ready, rob_entry(rob, rob->tail - 1)->dispatched);
        dispatch->bundle_start = bundle->end;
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
