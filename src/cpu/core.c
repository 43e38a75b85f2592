/* Puts a core together from its front end, back end and MMU, and takes it through the kernel's life cycle. */
#include "cpu/clock.h"
#include "cpu/frontend/ahead.h"
#include "cpu/internal.h"

struct backend *backend_of(struct component *core) {
    return &core_of(core)->backend;
}

uint64_t backend_wake(struct backend *backend) {
    struct core *core = core_of(backend->component);
    uint64_t cycle = component_cycle(&core->component);
    backend->due = min_u64(backend->due, cycle);
    core_clock_wake(core->setup.clock, core->clock_place, cycle * backend->period);
    return cycle;
}

static void init(struct component *component) {
    struct core *core = core_of(component);
    backend_learn_latencies(&core->backend);
    frontend_start(&core->frontend, &core->backend.config, &core->backend.ports.table, core->backend.fetch.line_bytes);
}

static void startup(struct component *component) {
    backend_wake(backend_of(component));
}

static void fire(struct component *component, struct event *event) {
    sync_receive(component, event);
}

static void settle(struct component *component) {
    core_settle_stats(core_of(component));
}

static bool busy(const struct component *component) {
    return !core_of(component)->finished && backend_empty_cycle(&core_of(component)->backend) == NEVER;
}

static void dump(const struct component *component, FILE *stream) {
    backend_dump(&core_of(component)->backend, stream);
}

/* The wake-up is saved with the core, not its clock, so that a checkpoint suits any number of host threads. */
static void checkpoint(struct component *component, struct snapshot *snapshot) {
    struct core *core = core_of(component);
    tick_t wake = core_clock_wake_time(core->setup.clock, core->clock_place);
    snapshot_bytes(snapshot, &wake, sizeof wake);
    frontend_checkpoint(&core->frontend, snapshot);
    if (snapshot_is_restoring(snapshot))
        core_clock_wake(core->setup.clock, core->clock_place, wake);
}

static void destroy(struct component *component) {
    frontend_free(&core_of(component)->frontend);
    functional_free(&core_of(component)->walker);
}

static const struct component_ops core_ops = {.fire = fire,
                                              .init = init,
                                              .startup = startup,
                                              .settle = settle,
                                              .busy = busy,
                                              .dump = dump,
                                              .checkpoint = checkpoint,
                                              .destroy = destroy};

struct core *core_create(const struct placement *placement, const struct core_setup *setup) {
    struct core *core = component_create(placement, &core_ops, sizeof *core);
    struct backend *backend = &core->backend;
    struct core_config *config = &backend->config;
    core->setup = *setup;
    core->clock_place = core_clock_add(setup->clock, core);
    if (setup->team)
        core->signals_seen = component_state(&core->component, TRACE_MAX_THREADS, sizeof *core->signals_seen);
    component_keep(&core->component, &core->finished, sizeof core->finished);
    core_add_stats(core);

    *config = *setup->config;
    core_config_apply_kind(config);
    struct port_table ports;
    bool built = port_table_build(&ports, config, "core", &(struct error){0});
    assert(built && "the settings have been checked");
    (void)built;
    frontend_init(&core->frontend, &(struct frontend_setup){.core = &core->component,
                                                            .config = config,
                                                            .branch = setup->branch,
                                                            .source = setup->source,
                                                            .uop_places = backend_uop_places(config),
                                                            .bundle_places = backend_bundle_places(config),
                                                            .has_team = setup->team != NULL});
    backend->frontend = &core->frontend;
    backend->mmu =
        mmu_create(placement, setup->mmu, &setup->source->info, setup->number, setup->space, setup->shares_space);
    backend->number = setup->number;
    backend->space = setup->space;
    backend_init(backend, &core->component, &ports);
    return core;
}

struct component *core_component(struct core *core) {
    return &core->component;
}

struct mmu *core_mmu(struct core *core) {
    return core->backend.mmu;
}

struct port *core_fetch_port(struct core *core) {
    return &core->backend.fetch.cache_port;
}

struct port *core_data_port(struct core *core) {
    return &core->backend.memory.cache_port;
}

struct count_queue *core_commit_events(struct core *core) {
    return &core->backend.accounts.events;
}

uint64_t core_committed(struct core *core) {
    accounts_settle(&core->backend);
    return core->backend.accounts.warmed + accounts_total(&core->backend.accounts, TALLY_INSTRUCTION);
}

static void follow_ring(struct core *core) {
    core->backend.rob.uops = core->frontend.uops;
    core->backend.rob.uop_mask = core->frontend.uop_mask;
}

void core_run_ahead(struct core *core) {
    if (!component_may_log(&core->component))
        frontend_run_ahead(&core->frontend);
    follow_ring(core);
}

void core_stop_ahead(struct core *core) {
    frontend_stop_ahead(&core->frontend);
    follow_ring(core);
}

void core_allow(struct core *core, uint64_t count) {
    frontend_allow(&core->frontend, count);
    backend_wake(&core->backend);
}

bool core_is_drained(const struct core *core) {
    return core->finished ||
           backend_empty_cycle(&core->backend) < component_now(&core->component) / core->backend.period;
}

void core_pass_idle_time(struct core *core) {
    struct accounts *accounts = &core->backend.accounts;
    accounts_settle(&core->backend);
    accounts->last_slot = component_cycle(&core->component) * core->backend.rob.commit.width;
    assert(accounts->last_slot >= accounts->next_slot);
    accounts->empty_slots[STALL_SYNC] += accounts->last_slot - accounts->next_slot;
    accounts->next_slot = accounts->last_slot;
}

uint64_t core_counted_cycles(const struct core *core) {
    return slot_cycle(&core->backend.rob.commit, core->backend.accounts.last_slot);
}

unsigned core_commit_width(const struct core *core) {
    return (unsigned)core->backend.rob.commit.width;
}

tick_t core_message_latency(const struct core *core) {
    return NEWS_LATENCY * core->backend.period;
}
