/* Warms a timed core: the walker takes over the front end's place in the trace for a while. */
#include "cpu/functional/warmer.h"
#include "cpu/internal.h"

static void start_walker(struct functional *walker, struct core *core) {
    struct backend *backend = &core->backend;
    functional_init(walker, &(struct functional_setup){.owner = &core->component,
                                                       .fetch = backend->fetch.cache_port.peer,
                                                       .data = backend->memory.cache_port.peer,
                                                       .mmu = backend->mmu,
                                                       .info = &core->setup.source->info,
                                                       .core = backend->number,
                                                       .space = backend->space,
                                                       .warms = true});
}

void warmer_init_for_core(struct warmer *warmer, struct core *core) {
    start_walker(&warmer->walker, core);
    warmer->branch_unit = core->frontend.predicts ? core->frontend.branch_unit : NULL;
}

static void walk_blocks(void *walker, const struct block *blocks, size_t count, const uint64_t *addresses) {
    functional_run_blocks(walker, blocks, count, addresses);
}

/* Passes the front end by. Like frontend_train, it stops before a marker. */
static bool walk_only(struct functional *walker, struct cursor *cursor, uint64_t *count, struct error *error) {
    if (cursor->gathered.length) {
        struct block part = cursor_gathered_part(cursor, cursor_gathered_within(cursor, *count));
        functional_run_blocks(walker, &part, 1, cursor->addresses);
        *count -= cursor_pass(cursor, part.length);
    }
    for (bool more = !cursor->gathered.length; more; more = cursor->block == cursor->blocks_end) {
        if (!cursor_find_work(cursor, error))
            return false;
        if (cursor->block == cursor->blocks_end)
            break;
        functional_run_batch(walker, cursor, count);
    }
    return true;
}

bool core_warm(struct core *core, uint64_t count, enum warmth warmth, struct error *error) {
    static const enum filter_width widths[] = {
        [WARM_CACHES] = FILTER_WIDEST, [WARM_PREDICTORS] = FILTER_WIDE, [WARM_EVERYTHING] = FILTER_NARROW};
    struct functional *walker = &core->walker;
    struct cursor *cursor = &core->frontend.cursor;
    assert(core->frontend.stream.uop_tail == core->backend.rob.head && "the timed core has read nothing ahead");
    if (!walker->filter)
        start_walker(walker, core);
    functional_reset_filter(walker, widths[warmth]);
    uint64_t left = count;
    while (left) {
        if (warmth == WARM_CACHES
                ? !walk_only(walker, cursor, &left, error)
                : !frontend_train(&core->frontend, &left, (struct block_taker){walk_blocks, walker}, error))
            return false;
        if (!left || cursor_marker(cursor).kind == MARKER_END)
            break;
        sync_pass_at_once(&core->component, cursor_marker(cursor));
        cursor_pass_marker(cursor);
    }
    core->backend.accounts.warmed += count - left;
    return true;
}

struct rare_stalls core_rare_stalls(const struct core *core) {
    const struct backend *backend = &core->backend;
    uint64_t syscalls = backend->config.kind == CORE_BLOCKING ? 0 : backend->stats.syscalls + core->walker.syscalls;
    return (struct rare_stalls){mmu_fault_cycles(backend->mmu), syscalls * backend->config.syscall_latency};
}
