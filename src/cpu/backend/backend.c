/* Builds the back end, and runs its stages. */
#include "cpu/backend/issue.h"

/* Enough for a full fetch queue of instructions that are split, or for the future that a wrong path is matched with. */
static uint64_t read_ahead_of(const struct core_config *config) {
    uint64_t wanted = max_u64(3 * config->fetch_queue + config->fetch_prefetch, config->rob + WRONG_PATH_MARGIN);
    return wanted + LONG_BUNDLE_UOPS + CHUNK_UOPS + MAX_STEP_UOPS;
}

uint64_t backend_uop_places(const struct core_config *config) {
    return round_up_to_power_of_two(read_ahead_of(config) + config->rob * 3 / 2 + WRONG_PATH_PAST + 1);
}

uint64_t backend_bundle_places(const struct core_config *config) {
    return round_up_to_power_of_two(config->fetch_queue + max_u64(config->fetch_prefetch, config->rob / 2) +
                                    CHUNK_BUNDLES + MAX_STEP_BUNDLES + 4);
}

void backend_init(struct backend *backend, struct component *core, const struct port_table *ports) {
    const struct core_config *config = &backend->config;
    uint64_t places = backend_uop_places(config), bundle_places = backend_bundle_places(config);
    backend->due = NEVER;
    backend->component = core;
    backend->period = core->period;
    backend->issue_delay = config->kind != CORE_BLOCKING && config->kind != CORE_STAGED;
    backend->shortest_stay = 2 * backend->issue_delay + config->commit_latency;
    backend->read_ahead = read_ahead_of(config);
    KEEP_STATE(core, backend, component);

    backend->dispatch =
        (struct dispatch){.bundle = bundle_places, .cause = STALL_FETCH, .rate = rate_of(config->dispatch_width)};
    KEEP_STATE(core, &backend->dispatch, rate);
    backend->accounts =
        (struct accounts){.cursor = places, .planned_for = UINT64_MAX, .milestone = UINT64_MAX, .wake = NEVER};
    KEEP_STATE(core, &backend->accounts, events);
    count_queue_init(&backend->accounts.events, core);
    component_keep(core, &backend->scoreboard, sizeof backend->scoreboard);
    component_keep(core, &backend->waiting, sizeof backend->waiting);
    rob_init(&backend->rob, core, config, backend->frontend->uops, places, places - backend->read_ahead);
    wakeup_init(&backend->wakeup, core, places);
    ports_init(&backend->ports, core, ports, config->issue_queue);
    lsq_init(&backend->lsq, core, config);
    store_sets_init(&backend->store_sets, core, config);
    fetch_init(&backend->fetch, core, places, bundle_places);
    timers_init(&backend->timers, core, memory_init(&backend->memory, core, config) + backend->rob.span);
    speculation_init(&backend->speculation, core, config);
    mmu_expect_faults(backend->mmu, backend->frontend->cursor.source);
    backend->staged = staged_create(backend, places);
    port_connect(&backend->fetch.mmu_port, mmu_port(backend->mmu, MMU_FETCH));
    port_connect(&backend->memory.mmu_port, mmu_port(backend->mmu, MMU_DATA));
}

void backend_learn_latencies(struct backend *backend) {
    const struct port *fetch = backend->fetch.cache_port.peer, *data = backend->memory.cache_port.peer;
    backend->fetch.hit_latency = divide_up(fetch->hit_latency, backend->period);
    backend->fetch.line_bytes = fetch->line_bytes ? fetch->line_bytes : LINE_WITHOUT_CACHE;
    backend->fetch.shows_branches = fetch->ops->show_branch;
    backend->memory.hit_latency = max_u64(divide_up(data->hit_latency, backend->period), 1);
    backend->memory.line_mask = (data->line_bytes ? data->line_bytes : LINE_WITHOUT_CACHE) - 1;
    backend->load_to_use = backend->memory.hit_latency + backend->config.load_latency;
}

NEVER_INLINE void backend_read(struct backend *backend) {
    struct frontend *frontend = backend->frontend;
    const struct stream *stream = &frontend->stream;
    if (stream->uop_tail + CHUNK_UOPS + MAX_STEP_UOPS >= backend->rob.tail + backend->read_ahead ||
        stream->newest + CHUNK_BUNDLES + MAX_STEP_BUNDLES >= backend->fetch.oldest + backend->fetch.mask)
        return;
    struct error error;
    if (!frontend_read(frontend, &error))
        component_fail(backend->component, &error);
    rob_reserve_named(&backend->rob, frontend->code.named.counts);
}

NEVER_INLINE bool backend_read_on(struct backend *backend, uint64_t bundle) {
    const struct stream *stream = &backend->frontend->stream;
    for (uint64_t before = 0; stream->bundle_tail <= bundle && stream->uop_tail + stream->bundle_tail != before;) {
        before = stream->uop_tail + stream->bundle_tail;
        backend_read(backend);
    }
    return stream->bundle_tail > bundle;
}

uint64_t backend_empty_cycle(const struct backend *backend) {
    const struct stream *stream = &backend->frontend->stream;
    const struct rob *rob = &backend->rob;
    if (stream->allowance || backend->dispatch.bundle < stream->bundle_tail || rob->head < rob->tail ||
        backend->lsq.released < backend->lsq.tail || backend->memory.in_use)
        return NEVER;
    return max_u64(rob_commit_cycle(rob, rob->tail - 1), lsq_empty_cycle(&backend->lsq));
}

/* Takes the answers that have come and the timers that have fallen due. */
static ALWAYS_INLINE void serve_clock(struct backend *backend) {
    if (memory_has_work(&backend->memory))
        memory_run(backend);
    while (timers_next(&backend->timers) <= backend->now) {
        struct timer timer = timers_take(&backend->timers);
        if (LIKELY(timer.access))
            memory_advance(backend, timer.access);
        else
            wakeup_wake(&backend->wakeup, timer.age & backend->wakeup.mask);
    }
}

/* Follows through whatever has become known: results, then commits, then stores, and loads that waited for those. */
static NEVER_INLINE void follow_through(struct backend *backend) {
    if (UNLIKELY(backend->staged)) {
        staged_advance(backend);
        return;
    }
    do {
        if (backend->wakeup.woken_count)
            issue_resume(backend);
        rob_commit(&backend->rob);
        drain_run(backend);
    } while (backend->wakeup.woken_count);
}

static ALWAYS_INLINE void run_stages(struct backend *backend) {
    const struct rob *rob = &backend->rob;
    uint64_t now = backend->now, tail = rob->tail;
    backend->due = NEVER;
    backend->booking_limit = now + BOOKING_LEAD;
    ports_begin_cycle(&backend->ports, now);
    if (backend->memory.in_use || backend->timers.count || backend->lsq.drain_wake <= now) {
        serve_clock(backend);
        follow_through(backend);
    }

    uint64_t due = dispatch_run(backend);
    uint64_t progress = rob->head + backend->lsq.sent + backend->fetch.cursor + backend->wakeup.woken_count;
    if (rob->tail != tail)
        follow_through(backend);
    uint64_t wrong_path_due = backend->speculation.branch ? speculation_run(backend) : NEVER;
    uint64_t fetch_due = fetch_run(backend);
    /* What dispatch was waiting to learn may have become known since. */
    if (due == NEVER && progress != rob->head + backend->lsq.sent + backend->fetch.cursor)
        due = max_u64(dispatch_cycle(&backend->dispatch), now);

    due = min_u64(min_u64(due, fetch_due), min_u64(wrong_path_due, backend->lsq.drain_wake));
    backend->due = min_u64(backend->due, min_u64(due, timers_next(&backend->timers)));
    backend->component->progress += rob->tail - tail;
#ifndef NO_DEBUG_ASSERTS
    backend_check(backend);
#endif
}

tick_t backend_step(struct backend *backend, const tick_t *horizon) {
    struct event_queue *queue = backend->component->queue;
    struct accounts *accounts = &backend->accounts;
    for (;;) {
        if (UNLIKELY(accounts->planned_for != accounts->events.due ||
                     (accounts->milestone < backend->rob.head && accounts->wake == NEVER)))
            accounts_plan(backend);
        uint64_t cycle = min_u64(backend->due, accounts->wake);
        if (cycle >= NEVER)
            return TICK_NEVER;
        tick_t when = cycle * backend->period;
        if (when > queue->now && when >= *horizon)
            return when;
        if (UNLIKELY(when < queue->now)) /* a count event that was set when it was due already */
            cycle = accounts->wake = component_cycle(backend->component);
        else
            queue->now = when;
        backend->now = cycle;
        if (UNLIKELY(accounts->wake <= cycle))
            accounts_fire_due(backend);
        else
            run_stages(backend);
    }
}
