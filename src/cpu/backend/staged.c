#include "cpu/backend/issue.h"

enum unit_kind { UNIT_ALU, UNIT_MULTIPLY, UNIT_DIVIDE, UNIT_FP, UNIT_MEMORY, UNIT_KINDS, UNIT_NONE = UNIT_KINDS };
enum { MOST_UNITS = 64, MOST_TRANSFERS = 64 };

/* A micro-op's way through its unit. */
struct passage {
    uint64_t ahead;    /* the micro-op that entered the unit before it */
    uint64_t finished; /* when it reaches the end; a stall that is not known yet may still put that off */
    uint64_t left;     /* NEVER until it is known */
    /* These are for an access. */
    uint64_t producer; /* the youngest micro-op that gives it an operand */
    uint64_t store;    /* its own number in the store queue; for a load, the youngest store that it may overlap, or 0 */
    uint64_t done;     /* when its transfer is complete; NEVER if the cache will tell the ROB */
};

/* The first load of a wrong path. */
struct stray_load {
    uint64_t branch, pc;
    struct wrong_address at;
    struct passage passage; /* nothing after the branch goes on until it is done */
    bool is_waiting;        /* to be sent or squashed */
};

struct staged {
    uint64_t writers[UOP_REGISTER_COUNT];    /* the newest micro-op for each register */
    uint64_t newest[UNIT_KINDS][MOST_UNITS]; /* the last micro-op to enter each unit */
    unsigned chosen;                         /* the unit that the last staged_issue_cycle found */

    uint64_t requested;                  /* the accesses before this micro-op have become transfers */
    uint64_t transfers[MOST_TRANSFERS];  /* a ring of those micro-ops */
    uint64_t transfer_count, last_store; /* how many there have been, and the last that was a store */
    uint64_t request_free;               /* when the last one left the request queue */
    uint64_t access_commit;              /* the earliest cycle in which the next access may commit */
    uint64_t settled;                    /* the micro-ops before this have committed, and left their units */
    struct stray_load stray;
    struct passage passages[]; /* beside the ROB's entries */
};

struct unit {
    enum unit_kind kind;
    uint64_t count, operand_delay;
};

struct staged *staged_create(struct backend *backend, uint64_t places) {
    if (backend->config.kind != CORE_STAGED)
        return NULL;
    struct staged *staged = component_state(backend->component, 1, sizeof *staged + places * sizeof *staged->passages);
    staged->requested = staged->settled = backend->rob.tail;
    return staged;
}

static struct passage *passage_of(const struct backend *backend, uint64_t number) {
    return &backend->staged->passages[number & backend->rob.mask];
}

static struct unit unit_of(const struct core_config *config, const struct uop *uop) {
    if (uop->kind != UOP_COMPUTE)
        return (struct unit){UNIT_MEMORY, 1, config->memory_operand_delay};
    if (uop->demand >= DEMAND_NOTHING)
        return (struct unit){UNIT_NONE, 0, 0};
    switch ((enum work)(uop->demand / MAX_ROW_UOPS)) {
    case WORK_ALU:
    case WORK_BRANCH:
    case WORK_LOAD: return (struct unit){UNIT_ALU, config->alus, config->alu_operand_delay};
    case WORK_MULTIPLY: return (struct unit){UNIT_MULTIPLY, config->multipliers, 0};
    case WORK_DIVIDE: return (struct unit){UNIT_DIVIDE, config->multipliers, 0};
    default: return (struct unit){UNIT_FP, config->fp_adders, config->fp_operand_delay};
    }
}

/* Issue. */

/* The first cycle from `cycle` in which the unit that `newest` entered last takes another micro-op, or NEVER. */
static uint64_t unit_free_cycle(const struct backend *backend, uint64_t newest, enum unit_kind kind, uint64_t cycle) {
    const struct rob *rob = &backend->rob;
    if (!rob_remembers(rob, newest))
        return cycle;
    bool is_kept = kind == UNIT_DIVIDE && !backend->config.pipelined_divide;
    cycle = max_u64(cycle, rob_entry(rob, newest)->issued + (is_kept ? backend->config.divide_latency : 1));
    for (uint64_t number = newest; rob_remembers(rob, number) && passage_of(backend, number)->left > cycle;) {
        const struct passage *passage = passage_of(backend, number);
        number = passage->finished <= cycle ? newest : passage->ahead;
        cycle = passage->finished <= cycle ? passage->left : cycle;
    }
    return cycle;
}

/* When a register stops holding up issue: by its forecast, or by its writer's commit if a store supplied that early. */
static uint64_t operand_cycle(const struct backend *backend, unsigned source, uint64_t delay) {
    const struct rob *rob = &backend->rob;
    uint64_t cycle = max_u64(backend->scoreboard.ready[source], delay) - delay;
    uint64_t writer = backend->staged->writers[source];
    return writer < rob->head && rob_remembers(rob, writer) ? min_u64(cycle, rob_commit_cycle(rob, writer)) : cycle;
}

uint64_t staged_issue_cycle(struct backend *backend, const struct uop *uop, uint64_t cycle) {
    struct staged *staged = backend->staged;
    struct unit unit = unit_of(&backend->config, uop);
    cycle = max_u64(cycle, operand_cycle(backend, uop->store_data, unit.operand_delay));
    for (unsigned i = 0; i < UOP_SOURCES; i++)
        cycle = max_u64(cycle, operand_cycle(backend, uop->sources[i], unit.operand_delay));
    uint64_t best = unit.count ? NEVER : cycle;
    for (unsigned i = 0; i < unit.count && best > cycle; i++) {
        uint64_t free_in = unit_free_cycle(backend, staged->newest[unit.kind][i], unit.kind, cycle);
        staged->chosen = free_in < best ? i : staged->chosen;
        best = min_u64(best, free_in);
    }
    return best;
}

/* When a micro-op reaches the end of its unit: its latency, and the known stalls of those that were in there too. */
static uint64_t finish_cycle(const struct backend *backend, uint64_t number) {
    const struct rob *rob = &backend->rob;
    const struct uop *uop = rob_uop(rob, number);
    uint64_t issued = rob_entry(rob, number)->issued, cycle = issued + (uop->kind == UOP_COMPUTE ? uop->latency : 1);
    while (rob_remembers(rob, number = passage_of(backend, number)->ahead)) {
        const struct passage *ahead = passage_of(backend, number);
        if (ahead->finished <= issued)
            break;
        cycle += ahead->left == NEVER ? 0 : ahead->left - ahead->finished;
    }
    return cycle;
}

static uint64_t producer_of(const struct staged *staged, const struct uop *access) {
    uint64_t youngest = max_u64(staged->writers[BARRIER_REGISTER], staged->writers[access->store_data]);
    for (unsigned i = 0; i < UOP_SOURCES; i++)
        youngest = max_u64(youngest, staged->writers[access->sources[i]]);
    return youngest;
}

void staged_issue(struct backend *backend, uint64_t number) {
    struct staged *staged = backend->staged;
    const struct uop *uop = rob_uop(&backend->rob, number);
    struct rob_entry *entry = rob_entry(&backend->rob, number);
    struct passage *passage = passage_of(backend, number);
    enum unit_kind kind = unit_of(&backend->config, uop).kind;
    entry->issued = entry->dispatched;
    entry->result = UNRESOLVED | number;
    entry->back = uop->kind == UOP_COMPUTE || uop->kind == UOP_STORE ? STALL_DEPENDENCE : STALL_LEVEL;
    *passage = (struct passage){.left = NEVER, .done = NEVER};
    if (kind != UNIT_NONE) {
        passage->ahead = staged->newest[kind][staged->chosen];
        staged->newest[kind][staged->chosen] = number;
    }
    passage->finished = finish_cycle(backend, number);

    uint64_t forecast = entry->issued + uop->latency;
    if (kind == UNIT_MEMORY) {
        dispatch_hold(&backend->dispatch, entry->issued + 1, STALL_DISPATCH); /* an access ends its cycle's issue */
        passage->producer = producer_of(staged, uop);
        if (uop->kind == UOP_STORE) {
            passage->store = backend->lsq.tail;
            lsq_add_store(&backend->lsq, number, uop, 0, 0);
        } else {
            passage->store = uop->kind == UOP_LOAD ? lsq_candidate(&backend->lsq, uop, entry->issued) : 0;
            forecast += 1 + backend->memory.hit_latency;
        }
    }
    scoreboard_write(&backend->scoreboard, uop, forecast);
    staged->writers[uop->destinations[0]] = staged->writers[uop->destinations[1]] = number;
    staged_advance(backend);
}

/* Accesses. */

/* The first cycle with a commit slot to spare after the micro-op's own, or NEVER. */
static uint64_t after_commit(const struct rob *rob, uint64_t number) {
    if (number >= rob->head)
        return NEVER;
    return rob_remembers(rob, number) ? slot_cycle(&rob->commit, rob_entry(rob, number)->commit_slot + 1) : 0;
}

/* A request that has had to wait for that commit is tried again in the next cycle. */
static uint64_t behind_transfer(const struct rob *rob, uint64_t number, uint64_t cycle) {
    uint64_t after = after_commit(rob, number);
    return after == NEVER ? NEVER : after <= cycle ? cycle : rob_commit_cycle(rob, number) + 1;
}

/* Commit hands accesses to the request queue, and it does not run in a cycle that starts with the oldest micro-op still
 * waiting for its transfer. Returns the first cycle from `cycle` in which it runs, or NEVER. */
static uint64_t commit_runs_from(const struct backend *backend, uint64_t cycle) {
    const struct staged *staged = backend->staged;
    const struct rob *rob = &backend->rob;
    for (uint64_t age = backend->config.transfers; age; age--) {
        uint64_t number = staged->transfers[(staged->transfer_count - age) % MOST_TRANSFERS];
        if (number > rob->head || !rob_remembers(rob, number - !!number) ||
            max_u64(rob_commit_cycle(rob, number - 1), passage_of(backend, number)->left) >= cycle)
            continue;
        cycle = number == rob->head ? NEVER : max_u64(cycle, rob_commit_cycle(rob, number));
    }
    return cycle;
}

/* Starts a load's transfer in `*cycle` or later. Returns false if it cannot be known when. */
static bool start_load(struct backend *backend, uint64_t number, uint64_t *cycle) {
    const struct uop *uop = rob_uop(&backend->rob, number);
    struct passage *passage = passage_of(backend, number);
    struct load_order order = lsq_order_committed(&backend->lsq, passage->store, uop, *cycle);
    uint64_t physical = UNTRANSLATED;
    *cycle = order.forwarded ? order.ready : max_u64(order.ready, memory_room_cycle(&backend->memory));
    if (*cycle >= NEVER)
        return false;
    backend->stats.forwarded_loads += order.forwarded;
    if (order.forwarded)
        passage->done = *cycle + uop->latency;
    else if (uop->kind != UOP_PREFETCH &&
             memory_try_hit(backend, uop->address, uop->size, uop->pc,
                            uop->kind == UOP_WRITE ? CAUSE_STORE : CAUSE_LOAD, *cycle, &physical))
        passage->done = *cycle + backend->memory.hit_latency + uop->latency;
    else
        passage->done = min_u64(issue_slow_access(backend, number, *cycle, physical), NEVER);
    return true;
}

/* Before this, nothing that follows the stray load's branch can commit or make a request. */
static uint64_t after_stray(const struct staged *staged, uint64_t number) {
    return number > staged->stray.branch ? staged->stray.passage.done : 0;
}

/* Takes the next access out of its unit, no sooner than `cycle`. Returns when it can become a transfer, or NEVER. */
static uint64_t leave_unit(struct backend *backend, struct passage *passage, bool stores, uint64_t cycle) {
    const struct staged *staged = backend->staged;
    const struct rob *rob = &backend->rob;
    cycle = max_u64(max_u64(cycle, passage->finished), after_commit(rob, passage->producer));
    passage->left = commit_runs_from(backend, max_u64(cycle, staged->request_free));
    uint64_t displaced = staged->transfers[(staged->transfer_count - backend->config.transfers) % MOST_TRANSFERS];
    cycle = behind_transfer(rob, max_u64(displaced, stores ? 0 : staged->last_store), passage->left);
    return max_u64(cycle, backend->now);
}

/* Makes an access a transfer. Returns false if it cannot be known when. */
static bool request(struct backend *backend, uint64_t number) {
    struct staged *staged = backend->staged;
    struct passage *passage = passage_of(backend, number);
    bool stores = rob_uop(&backend->rob, number)->kind == UOP_STORE;
    uint64_t cycle = leave_unit(backend, passage, stores, after_stray(staged, number));
    if (cycle == NEVER || (!stores && !start_load(backend, number, &cycle)))
        return false;
    if (stores) {
        passage->done = cycle;
        staged->last_store = number;
    }
    staged->transfers[staged->transfer_count++ % MOST_TRANSFERS] = number;
    staged->request_free = cycle;
    return true;
}

/* The wrong path. */

/* Sends the stray load if that comes before its branch commits. Returns false if that is not known yet. */
static bool request_stray(struct backend *backend) {
    struct stray_load *stray = &backend->staged->stray;
    const struct rob *rob = &backend->rob;
    uint64_t cycle = max_u64(leave_unit(backend, &stray->passage, false, 0), memory_room_cycle(&backend->memory));
    uint64_t squashed = stray->branch < rob->head ? rob_commit_cycle(rob, stray->branch) : NEVER, physical;
    if (min_u64(cycle, squashed) == NEVER)
        return false;
    stray->is_waiting = false;
    if (cycle > squashed)
        return true;
    backend->stats.wrong_path_loads++;
    backend->stats.wrong_path_guesses += stray->at.source == ADDRESS_GUESSED;
    if (memory_try_hit(backend, stray->at.address, 1, stray->pc, CAUSE_WRONG_LOAD, cycle, &physical))
        return true;
    struct access access = {.address = stray->at.on_miss,
                            .physical = UNTRANSLATED,
                            .pc = stray->pc,
                            .uop = stray->branch,
                            .size = 1,
                            .cause = CAUSE_WRONG_LOAD,
                            .owner = FOR_STRAY};
    if (memory_defer(backend, cycle, &access))
        stray->passage.done = NEVER;
    return true;
}

void staged_take_stray_data(struct backend *backend, uint64_t cycle) {
    backend->staged->stray.passage.done = cycle + backend->config.load_latency;
}

static bool feeds(const struct uop *first, const struct uop *access) {
    for (const struct uop *uop = first; uop < access; uop++)
        for (unsigned i = 0; i < UOP_SOURCES; i++)
            if (access->sources[i] == uop->destinations[0] || access->sources[i] == uop->destinations[1])
                return true;
    return false;
}

/* The wrong path's first access, if it is a load whose operands all come from the right path, and its issue. */
static const struct uop *find_stray_load(struct backend *backend, uint64_t first_pc, uint64_t *cycle) {
    struct code_cache *code = &backend->frontend->code;
    const struct code_block *block = path_next(&(struct path){.pc = first_pc}, code);
    if (!block)
        return NULL;
    const struct rate *rate = &backend->dispatch.rate;
    const struct uop *first = &code->uops[block->first_uop];
    uint64_t slot = slot_from(rate, backend->dispatch.slot, *cycle);
    for (const struct uop *uop = first; uop < first + block->uop_count; slot += uop++->slots) {
        if ((*cycle = staged_issue_cycle(backend, uop, slot_cycle(rate, slot))) >= NEVER)
            return NULL;
        if (uop->kind != UOP_COMPUTE)
            return uop->kind == UOP_LOAD && !feeds(first, uop) ? uop : NULL;
        slot = slot_from(rate, slot, *cycle);
    }
    return NULL;
}

void staged_mispredict(struct backend *backend, const struct bundle *bundle, uint64_t ready) {
    struct staged *staged = backend->staged;
    struct speculation *speculation = &backend->speculation;
    uint64_t branch = bundle->end - 1, cycle = ready;
    if (!backend->config.wrong_path_loads || !bundle->wrong_path || staged->stray.is_waiting ||
        staged->stray.passage.done > rob_entry(&backend->rob, branch)->issued)
        return;
    const struct uop *load = find_stray_load(backend, bundle->wrong_path, &cycle);
    if (!load || cycle >= rob_entry(&backend->rob, branch)->result || producer_of(staged, load) == branch)
        return;
    struct stray_load stray = {branch, load->pc,
                               .passage = {.finished = cycle + 1, .producer = producer_of(staged, load)}, true};
    size_t index = (size_t)(load - backend->frontend->code.uops);

    backend->stats.wrong_paths++;
    wrong_path_begin(&speculation->path, backend->frontend, branch, bundle->wrong_path);
    const struct code_block *block = wrong_path_next(&speculation->path, backend->frontend, speculation->addresses);
    stray.at = speculation->addresses[index - block->first_uop];
    if (stray.at.source == ADDRESS_UNKNOWN || !mmu_is_mapped(backend->mmu, MMU_DATA, stray.at.address) ||
        !mmu_is_mapped(backend->mmu, MMU_DATA, stray.at.on_miss))
        return;
    staged->stray = stray;
    staged_advance(backend);
}

/* Commit. */

/* When the ROB's head is ready to commit, or NEVER. */
static uint64_t ready_to_commit(struct backend *backend) {
    const struct rob *rob = &backend->rob;
    const struct uop *uop = rob_uop(rob, rob->head);
    struct passage *passage = passage_of(backend, rob->head);
    if (uop->kind == UOP_COMPUTE)
        return passage->finished = finish_cycle(backend, rob->head);
    uint64_t cycle = max_u64(passage->done, backend->staged->access_commit);
    uint64_t room = uop->kind == UOP_STORE ? drain_room_cycle(backend, passage->store) : 0;
    if (room > cycle)
        rob_entry(rob, rob->head)->back = STALL_STORE_BUFFER;
    return max_u64(cycle, room);
}

/* Commits as far as the results are known, and returns whether that is any further than before. */
static bool commit(struct backend *backend) {
    struct staged *staged = backend->staged;
    struct rob *rob = &backend->rob;
    uint64_t before = staged->settled;
    if (before == rob->head && rob->head < rob->tail && rob_entry(rob, rob->head)->result & UNRESOLVED) {
        /* It takes effect as it commits, and so does a branch's redirect. */
        uint64_t cycle = max_u64(ready_to_commit(backend), slot_cycle(&rob->commit, rob->commit_slot));
        cycle = max_u64(cycle, after_stray(staged, rob->head));
        if (cycle < NEVER)
            rob_entry(rob, rob->head)->result = max_u64(cycle, backend->now);
    }
    rob_commit(rob);
    for (; staged->settled < rob->head; staged->settled++) {
        uint64_t cycle = rob_commit_cycle(rob, staged->settled);
        if (rob_uop(rob, staged->settled)->kind == UOP_COMPUTE)
            passage_of(backend, staged->settled)->left = cycle;
        else
            staged->access_commit = cycle + 1;
    }
    return staged->settled > before;
}

/* Returns whether it made a request. */
static bool request_next(struct backend *backend) {
    struct staged *staged = backend->staged;
    const struct rob *rob = &backend->rob;
    uint64_t end = staged->stray.is_waiting ? staged->stray.branch + 1 : rob->tail;
    while (staged->requested < end && rob_uop(rob, staged->requested)->kind == UOP_COMPUTE)
        staged->requested++;
    if (staged->stray.is_waiting && staged->requested == end)
        return request_stray(backend);
    bool made = staged->requested < rob->tail && request(backend, staged->requested);
    staged->requested += made;
    return made;
}

void staged_advance(struct backend *backend) {
    uint64_t sent;
    do {
        while (commit(backend) || request_next(backend))
            ;
        sent = backend->lsq.sent;
        drain_run(backend);
    } while (sent != backend->lsq.sent);
}
