/* A time on the wrong path that is not known yet is pending: UNRESOLVED, then what it waits for, and in the low bits
 * the cycles that it comes after that. What it waits for is a micro-op of the right path, counted so that the branch is
 * FIRST_LOAD - 1, or one of the path's own loads. So a latency can be added to any time, and a maximum picks the
 * youngest wait. */
#include "cpu/backend/backend.h"

#include <string.h>

enum {
    DELAY_BITS = 32,
    FIRST_LOAD = 1 << 20,
    /* A branch that resolves sooner after its dispatch leaves its wrong path too little time to matter. */
    LEAST_WAIT = 12,
    /* So does one in code that has not missed for this many windows. */
    QUIET_WINDOWS = 4,
    PATH_LEAD = HIT_LEAD / 2,
    /* How much longer than the right path the wrong one may be on its way to the same load. */
    DETOUR = 32,
    /* A path that has not missed for this many micro-ops is given up. */
    PATIENCE = 128,
};

void speculation_init(struct speculation *speculation, struct component *core, const struct core_config *config) {
    speculation->loads = component_state(core, config->load_queue, sizeof *speculation->loads);
    speculation->unissued = component_state(core, config->load_queue, sizeof *speculation->unissued);
    speculation->waiting = component_state(core, config->issue_queue, sizeof *speculation->waiting);
    KEEP_STATE(core, speculation, loads);
}

static uint64_t pending_on(uint64_t cause) {
    return UNRESOLVED | cause << DELAY_BITS;
}

static uint64_t from_right_path(const struct speculation *speculation, uint64_t time) {
    return time & UNRESOLVED ? pending_on(time - UNRESOLVED + FIRST_LOAD - 1 - speculation->branch) : time;
}

/* A time as far as it is known now. */
static ALWAYS_INLINE uint64_t resolve(const struct backend *backend, uint64_t time) {
    const struct speculation *speculation = &backend->speculation;
    if (!(time & UNRESOLVED))
        return time;
    uint64_t cause = (time - UNRESOLVED) >> DELAY_BITS;
    uint64_t result = cause >= FIRST_LOAD
                          ? speculation->loads[cause - FIRST_LOAD].result
                          : rob_entry(&backend->rob, speculation->branch + 1 + cause - FIRST_LOAD)->result;
    return result >= NEVER ? time : result + (uint32_t)time;
}

static uint64_t squash_time(const struct backend *backend) {
    return rob_entry(&backend->rob, backend->speculation.branch)->result;
}

bool speculation_is_running(const struct backend *backend, uint64_t branch) {
    return backend->speculation.branch == branch && backend->now < squash_time(backend);
}

NEVER_INLINE void speculation_begin(struct backend *backend, const struct bundle *bundle, uint64_t ready) {
    struct speculation *speculation = &backend->speculation;
    const struct core_config *config = &backend->config;
    uint64_t branch = bundle->end - 1;
    const struct rob_entry *entry = rob_entry(&backend->rob, branch);
    if (!config->wrong_path_loads || config->kind != CORE_OUT_OF_ORDER || !bundle->wrong_path ||
        entry->result < entry->dispatched + LEAST_WAIT ||
        backend->memory.last_slow + QUIET_WINDOWS * config->rob < branch)
        return;
    /* Loads that were found present still are. One that was absent may have been fetched since. */
    if (speculation->last_absent > branch || speculation->searched <= branch)
        speculation->searched = branch + 1;
    speculation->last_absent = speculation->fruitful_length = 0;
    speculation->branch = branch;
    speculation->first_pc = bundle->wrong_path;
    speculation->slot = speculation->first_slot = backend->dispatch.slot;
    speculation->ready = ready;
    speculation->group_pc = rob_uop(&backend->rob, branch)->pc;
    speculation->group_slots = bundle->slots;
    speculation->jumps = false;
}

static void begin_walk(struct backend *backend) {
    struct speculation *speculation = &backend->speculation;
    backend->stats.wrong_paths++;
    wrong_path_begin(&speculation->path, backend->frontend, speculation->branch, speculation->first_pc);
    speculation->first_pc = 0;
    speculation->account = backend->rob.account;
    speculation->next_uop = speculation->uop_count = 0;
    speculation->load_count = speculation->unissued_count = speculation->waiting_count = 0;
    speculation->store_count = 0;
    memset(speculation->set_stores, 0, sizeof speculation->set_stores);
    speculation->ended = false;
    memcpy(speculation->ready_times, backend->scoreboard.ready, sizeof speculation->ready_times);
    for (uint64_t *time = speculation->ready_times; time < speculation->ready_times + UOP_REGISTER_COUNT; time++)
        if (UNLIKELY(*time & UNRESOLVED))
            *time = from_right_path(speculation, *time);
}

/* Whether a wrong path could bring in anything for this load: its line, or its translation. */
static ALWAYS_INLINE bool is_absent(struct backend *backend, uint64_t address) {
    struct mmu *mmu = backend->mmu;
    struct port *cache = backend->memory.cache_port.peer;
    uint64_t page = address >> mmu->page_bits;
    const struct mmu_shortcut *shortcut = mmu_shortcut_at(mmu, MMU_DATA, page);
    if (UNLIKELY(shortcut->key != page + 1))
        return mmu_is_mapped(mmu, MMU_DATA, address);
    return !cache->ops->holds || !cache->ops->holds(cache, address ^ (shortcut->difference & ~(uint64_t)MMU_SLOT_MASK));
}

/* Searches as much of the right path as the wrong one could have matched by that cycle. */
static void search_for_misses(struct backend *backend, uint64_t cycle) {
    struct speculation *speculation = &backend->speculation;
    const struct rob *rob = &backend->rob;
    const struct frontend *frontend = backend->frontend;
    uint64_t slots = slot_from(&backend->dispatch.rate, speculation->first_slot, cycle) - speculation->first_slot;
    uint64_t reach = min_u64(slots, speculation->fruitful_length + PATIENCE);
    uint64_t end = min_u64(speculation->branch + reach, rob->head + backend->config.rob) + DETOUR;
    if (frontend->stream.uop_tail < end)
        backend_read(backend);
    for (end = min_u64(end, frontend->stream.uop_tail); speculation->searched < end;) {
        uint64_t count = rob_side_by_side(rob, speculation->searched, end);
        const struct uop *first = rob_uop(rob, speculation->searched);
        for (const struct uop *uop = first; uop < first + count; uop++)
            if (uop->kind == UOP_LOAD && is_absent(backend, uop->address))
                speculation->last_absent = speculation->searched + (uint64_t)(uop - first);
        speculation->searched += count;
    }
}

void speculation_take_data(struct backend *backend, uint64_t branch, uint64_t place, uint64_t cycle) {
    if (backend->speculation.branch == branch)
        backend->speculation.loads[place].result = cycle + backend->config.load_latency;
}

/* Issues a load in that cycle. Returns its result's cycle if it needs no wait, or NEVER. */
static uint64_t issue(struct backend *backend, const struct wrong_load *load, uint64_t cycle) {
    struct speculation *speculation = &backend->speculation;
    uint64_t physical, hit = cycle + backend->load_to_use;
    if (cycle >= squash_time(backend) || !mmu_is_mapped(backend->mmu, MMU_DATA, load->at.address))
        return hit;
    backend->stats.wrong_path_loads++;
    backend->stats.wrong_path_guesses += load->at.source == ADDRESS_GUESSED;
    if (memory_try_hit(backend, load->at.address, 1, load->pc, CAUSE_WRONG_LOAD, cycle, &physical))
        return hit;
    bool elsewhere = load->at.on_miss != load->at.address;
    if (elsewhere && !mmu_is_mapped(backend->mmu, MMU_DATA, load->at.on_miss))
        return hit;
    struct access access = {.address = load->at.on_miss,
                            .physical = elsewhere ? UNTRANSLATED : physical,
                            .pc = load->pc,
                            .uop = speculation->branch,
                            .detail = (uint64_t)(load - speculation->loads),
                            .size = 1,
                            .cause = CAUSE_WRONG_LOAD,
                            .owner = FOR_WRONG_PATH};
    speculation->fruitful_length = speculation->path.length;
    return memory_defer(backend, cycle, &access) ? NEVER : hit;
}

/* Issues the load if its address is ready soon. Otherwise it returns false, and lowers `wake` to when that will be. */
static ALWAYS_INLINE bool try_issue(struct backend *backend, struct wrong_load *load, uint64_t *wake) {
    uint64_t cycle = max_u64(resolve(backend, load->address_ready), load->dispatched + backend->issue_delay);
    if (cycle > backend->now + HIT_LEAD) {
        *wake = min_u64(*wake, cycle - HIT_LEAD / 2);
        return false;
    }
    load->result = issue(backend, load, max_u64(cycle, backend->now));
    return true;
}

static void issue_unissued(struct backend *backend, uint64_t *wake) {
    struct speculation *speculation = &backend->speculation;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < speculation->unissued_count; i++)
        if (!try_issue(backend, &speculation->loads[speculation->unissued[i]], wake))
            speculation->unissued[kept++] = speculation->unissued[i];
    speculation->unissued_count = kept;
}

/* Returns the time of the load's result. */
static uint64_t start_load(struct backend *backend, const struct uop *uop, uint64_t ready, uint64_t cycle,
                           uint64_t *wake) {
    struct speculation *speculation = &backend->speculation;
    const struct wrong_address *at = &speculation->addresses[uop - speculation->uops];
    if (at->source == ADDRESS_UNKNOWN)
        return ready + backend->load_to_use;
    uint32_t place = speculation->load_count;
    DEBUG_ASSERT(place < backend->config.load_queue);
    struct wrong_load *load = &speculation->loads[place];
    *load = (struct wrong_load){*at, uop->pc, cycle, ready, NEVER};
    if (!try_issue(backend, load, wake))
        speculation->unissued[speculation->unissued_count++] = place;
    else if (load->result != NEVER)
        return load->result;
    speculation->load_count++;
    return pending_on(FIRST_LOAD + place);
}

/* Whether the issue queue has room, beside the right path's micro-ops and those of this path that wait for a miss. */
static ALWAYS_INLINE bool queue_has_room(struct backend *backend) {
    struct speculation *speculation = &backend->speculation;
    if (speculation->waiting_count < backend->ports.vacancies)
        return true;
    ports_collect(&backend->ports, backend->now);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < speculation->waiting_count; i++)
        if (resolve(backend, speculation->waiting[i]) & UNRESOLVED)
            speculation->waiting[kept++] = speculation->waiting[i];
    speculation->waiting_count = kept;
    return kept < backend->ports.vacancies;
}

/* The path's stores take entries of the store queue, which they never leave. */
static bool await_store_room(struct backend *backend) {
    struct speculation *speculation = &backend->speculation;
    const struct lsq *lsq = &backend->lsq;
    if (speculation->store_count == lsq->size)
        return false;
    uint64_t released = lsq_store(lsq, lsq->tail + speculation->store_count - lsq->size)->released;
    if (released != NEVER)
        speculation->slot =
            slot_from(&backend->dispatch.rate, speculation->slot, released + backend->rob.release_latency);
    return released != NEVER;
}

/* A member of a store set waits for the set's latest store, on either path. Returns its new ready time. */
static uint64_t obey_store_set(struct backend *backend, const struct uop *uop, uint64_t ready) {
    struct speculation *speculation = &backend->speculation;
    unsigned set = store_sets_member(&backend->store_sets, uop->pc)->set;
    if (!set)
        return ready;
    struct set_store *latest = &speculation->set_stores[set % COUNT_OF(speculation->set_stores)];
    uint64_t real = lsq_addressed(&backend->lsq, &backend->rob, backend->store_sets.latest_stores[set]);
    ready = max_u64(ready, latest->set == set ? latest->addressed : from_right_path(speculation, real));
    if (uop->kind == UOP_STORE)
        *latest = (struct set_store){ready + 1, set};
    return ready;
}

static bool next_block(struct backend *backend) {
    struct speculation *speculation = &backend->speculation;
    struct frontend *frontend = backend->frontend;
    uint64_t length = speculation->path.length;
    if (speculation->branch + length > speculation->last_absent + DETOUR ||
        length > speculation->fruitful_length + PATIENCE)
        return false;
    if (frontend->stream.uop_tail < wrong_path_needs(&speculation->path))
        backend_read(backend);
    uint64_t pc = speculation->path.path.pc;
    const struct code_block *block = wrong_path_next(&speculation->path, frontend, speculation->addresses);
    speculation->ended = !block;
    if (!block)
        return false;
    memcpy(speculation->uops, &frontend->code.uops[block->first_uop], block->uop_count * sizeof *speculation->uops);
    speculation->next_uop = 0;
    speculation->uop_count = block->uop_count;
    speculation->group_slots = speculation->jumps ? frontend->fetch_width : speculation->group_slots;
    speculation->jumps = speculation->path.path.pc != block->fall_through || speculation->path.path.pc == pc;
    return true;
}

/* Fetch's cycle ends at its width, after a taken branch, and at the end of its block unless it may cover several. */
static ALWAYS_INLINE void await_fetch(struct backend *backend, const struct uop *uop) {
    struct speculation *speculation = &backend->speculation;
    const struct frontend *frontend = backend->frontend;
    if (speculation->group_slots < frontend->fetch_width &&
        ((uop->pc ^ speculation->group_pc) <= frontend->block_mask || frontend->further_blocks))
        return;
    speculation->group_pc = uop->pc;
    speculation->group_slots = 0;
    speculation->slot = slot_from(&backend->dispatch.rate, speculation->slot, ++speculation->ready);
}

/* The micro-op's ROB entry outlasts the squash, and is given back with the branch's. */
static void leave_in_rob(struct backend *backend, const struct uop *uop) {
    struct frontend *frontend = backend->frontend;
    if (backend->rob.account.freed > backend->speculation.branch)
        return;
    frontend->uops[backend->speculation.branch & frontend->uop_mask].takes.counts[POOL_ROB] += uop->slots;
    backend->rob.account.used.counts[POOL_ROB] += uop->slots;
}

/* Dispatches the path's micro-ops until the window is full, or they are too far ahead of the clock. */
static void dispatch_path(struct backend *backend, uint64_t limit, uint64_t *wake) {
    struct speculation *speculation = &backend->speculation;
    const struct rate *rate = &backend->dispatch.rate;
    while (speculation->next_uop < speculation->uop_count || next_block(backend)) {
        const struct uop *uop = &speculation->uops[speculation->next_uop];
        if (UNLIKELY(uop->marks & UOP_DISPATCH_MARKS)) {
            speculation->ended = true;
            return;
        }
        await_fetch(backend, uop);
        if (pools_overflow(speculation->account.used.word + uop->takes.word)) {
            uint64_t free_in = rob_make_room(&backend->rob, &speculation->account, uop->takes.word);
            if (free_in == NEVER)
                return;
            speculation->slot = slot_from(rate, speculation->slot, free_in);
        }
        if (uop->kind == UOP_STORE && !await_store_room(backend))
            return;
        uint64_t cycle = slot_cycle(rate, speculation->slot);
        if (cycle >= limit || !queue_has_room(backend))
            return;
        speculation->account.used.word += uop->takes.word;
        speculation->slot += uop->slots;
        speculation->group_slots += uop->slots;
        if (backend->config.squashed_hold_rob)
            leave_in_rob(backend, uop);
        speculation->next_uop++;

        uint64_t ready = cycle + backend->issue_delay;
#pragma GCC unroll 3
        for (unsigned i = 0; i < UOP_SOURCES; i++)
            ready = max_u64(ready, speculation->ready_times[uop->sources[i]]);
        if (uop->kind != UOP_COMPUTE && backend->store_sets.in_use)
            ready = obey_store_set(backend, uop, ready);
        ready = resolve(backend, ready);
        speculation->store_count += uop->kind == UOP_STORE;
        uint64_t result = uop->kind == UOP_LOAD ? start_load(backend, uop, ready, cycle, wake) : ready;
        uint64_t leaves_queue = backend->config.loads_hold_issue_queue ? result : ready;
        if (leaves_queue & UNRESOLVED && uop->demand != DEMAND_NOTHING)
            speculation->waiting[speculation->waiting_count++] = leaves_queue;
        speculation->ready_times[uop->destinations[0]] = speculation->ready_times[uop->destinations[1]] =
            result + uop->latency;
    }
}

NEVER_INLINE uint64_t speculation_run(struct backend *backend) {
    struct speculation *speculation = &backend->speculation;
    if (!speculation_is_running(backend, speculation->branch)) {
        speculation->branch = 0;
        return NEVER;
    }
    uint64_t wake = NEVER, squashed = squash_time(backend), limit = min_u64(squashed, backend->now + PATH_LEAD);
    /* While accesses queue for a port, more of them could not go either; the path catches up when they have gone. */
    bool is_jammed = backend->memory.waiting_for_cache.first || backend->memory.waiting_for_mmu.first;
    bool may_go_on = !is_jammed && backend->rob.tail == speculation->branch + 1;
    if (may_go_on)
        search_for_misses(backend, limit);
    if (speculation->first_pc && speculation->last_absent)
        begin_walk(backend);
    if (!speculation->first_pc) {
        issue_unissued(backend, &wake);
        if (may_go_on && !speculation->ended)
            dispatch_path(backend, limit, &wake);
    }
    /* It comes back while there can be more to dispatch: until it has had time to fill the window. */
    uint64_t filled = slot_cycle(&backend->dispatch.rate, speculation->first_slot + backend->config.rob);
    if (may_go_on && limit < squashed &&
        limit < max_u64(filled, slot_cycle(&backend->dispatch.rate, speculation->slot) + 1))
        wake = min_u64(wake, limit - PATH_LEAD / 4);
    return wake < squashed ? wake : NEVER;
}
