/* Builds a core and takes it through the kernel's life cycle. */
#include "cpu/access.h"
#include "cpu/clock.h"
#include "cpu/decode.h"
#include "cpu/fetch.h"
#include "cpu/reader.h"
#include "cpu/retire.h"
#include "cpu/stores.h"
#include "cpu/sync.h"
#include "kernel/snapshot.h"

#include <inttypes.h>

/* A blocking core is the same engine with every overlap and every pipeline stage taken out. */
static struct core_config blocking_config(const struct core_config *given) {
    struct core_config config;
    param_set_defaults(core_params, &config);
    config.kind = given->kind;
    config.frequency = given->frequency;
    config.fetch_block = given->fetch_block;
    config.wake_latency = given->wake_latency;
    config.fetch_width = config.dispatch_width = config.commit_width = 1;
    config.decode_latency = config.mispredict_penalty = config.commit_latency = config.release_latency = 0;
    config.load_latency = 0;
    return config;
}

static struct timing timing_from(const struct core *core) {
    enum { LEAST_READ = 384 }; /* that the reader adds at a time */
    const struct core_config *config = &core->config;
    const struct trace_info *info = &core->setup.source->info;
    return (struct timing){
        .fetch_width = config->fetch_width,
        .fetch_rounding = {[0] = FETCH_PLACES - config->fetch_width, [MARK_NEW_GROUP] = FETCH_PLACES - 1},
        .dispatch = rate_of(config->dispatch_width),
        .commit = rate_of(config->commit_width),
        .drain = rate_of(config->store_ports),
        .period = core->component.period,
        .issue_delay = config->kind != CORE_BLOCKING,
        .commit_latency = config->commit_latency,
        .shortest_stay = (config->kind != CORE_BLOCKING ? 2 : 0) + config->commit_latency,
        .release_latency = config->release_latency,
        .decode_latency = config->decode_latency,
        .mispredict_penalty = config->mispredict_penalty,
        .load_latency = config->load_latency,
        .fetch_queue = config->fetch_queue,
        .rob = config->rob,
        .store_queue = config->store_queue,
        .read_ahead = config->fetch_queue + config->fetch_prefetch + LEAST_READ,
        .block_mask = config->fetch_block ? config->fetch_block - 1 : INT64_MAX,
        .window_mask = config->decoded_cache_sets ? config->decoded_cache_window - 1 : UINT64_MAX,
        .decoded_set_mask = config->decoded_cache_sets - 1,
        .decoded_last_rank = (way_bytes){0} + (int8_t)(config->decoded_cache_ways - 1),
        .window_shift = log2_floor(config->decoded_cache_window),
        .orders_stores = config->ordered_stores || config->disambiguation == DISAMBIGUATE_CONSERVATIVE,
        .in_order = config->kind == CORE_IN_ORDER,
        .blocking = config->kind == CORE_BLOCKING,
        .folds_stack = config->stack_engine && (info->isa == ISA_X86_64 || info->isa == ISA_UNKNOWN),
    };
}

#define STATE(core, array, count) ((core)->array = component_state(&(core)->component, count, sizeof *(core)->array))

static void create_ring(struct core *core) {
    enum { WOKEN_WORD = 64 };
    /* A follower reads the entry of a leader that may have committed a whole ROB ago. */
    uint64_t rob = core->config.rob;
    uint64_t places = round_up_to_power_of_two(max_u64(max_u64(core->timing.read_ahead, rob) + rob + 1, WOKEN_WORD));
    core->mask = places - 1;
    core->entries = component_allocate(&core->component, places + 1, sizeof *core->entries);
    core->own_uops = component_allocate(&core->component, places, sizeof *core->own_uops);
    STATE(core, operands, places);
    STATE(core, lines_asked, places);
    STATE(core, parked, places);
    STATE(core, woken, places / WOKEN_WORD);
    /* Numbering starts past a ring of zeroed entries, which read as committed long ago. */
    core->retire.cursor = core->window.freed = core->window.committing = core->window.next = core->fetch.cursor =
        core->reader.tail = places;
}

static void create_front_end(struct core *core) {
    const struct core_config *config = &core->config;
    if (config->decoded_cache_sets)
        STATE(core, decoded, config->decoded_cache_sets);
    for (uint64_t set = 0; set < config->decoded_cache_sets; set++)
        core->decoded[set].order = narrow_empty((unsigned)config->decoded_cache_ways);
    core->reader.units_left = core->setup.limit;
    core->reader.line = core->reader.jumped = UINT64_MAX;
    fetch_wait_for(core, FETCH_FOR_CYCLE);
    core->fetch.stray_cycle = NEVER;
}

static void create_pools(struct core *core) {
    const struct core_config *config = &core->config;
    uint16_t *sizes = core->window.sizes.counts;
    sizes[POOL_ROB] = (uint16_t)config->rob;
    sizes[POOL_INT] = (uint16_t)(config->int_registers - config->architectural_registers);
    sizes[POOL_FP] = (uint16_t)(config->fp_registers ? config->fp_registers - config->architectural_registers : 0);
    sizes[POOL_LOAD] = (uint16_t)config->load_queue;
    for (unsigned kind = 0; kind < POOL_COUNT; kind++)
        core->window.used.counts[kind] = POOL_FULL - 1 - sizes[kind];
}

static void create_window(struct core *core) {
    enum { EDGES_PER_INSTRUCTION = MAX_SOURCES + 2 * MAX_OPERANDS + 3 };
    const struct core_config *config = &core->config;
    struct window *window = &core->window;
    window->next_marker = window->watched = core->retire.milestone = core->retire.planned_for = UINT64_MAX;
    core->retire.wake = window->answered_in = NEVER;
    window->past_floor = config->kind == CORE_OUT_OF_ORDER ? config->dispatch_width : UINT64_MAX;

    uint32_t edges = (uint32_t)config->rob * EDGES_PER_INSTRUCTION;
    STATE(core, edges, edges + 1);
    for (; window->free_edge < edges; window->free_edge++)
        core->edges[window->free_edge + 1].next = window->free_edge;
    uint32_t accesses =
        (uint32_t)((config->load_queue + 1) * MAX_OPERANDS + config->store_queue + config->store_buffer);
    STATE(core, accesses, accesses + 1);
    for (; window->free_access < accesses; window->free_access++)
        core->accesses[window->free_access + 1].next = window->free_access;
    STATE(core, agenda, accesses + config->rob + 1);
}

static void create_units(struct core *core) {
    const struct core_config *config = &core->config;
    const uint64_t limits[LANE_COUNT] = {config->issue_width, config->alus,           config->multipliers,
                                         config->fp_adders,   config->fp_multipliers, config->load_ports,
                                         config->store_ports};
    for (unsigned lane = 0; lane < LANE_COUNT; lane++)
        core->units.headroom += LANE(lane) * (low_mask(LANE_BITS - 1) - limits[lane]);
    for (unsigned cycle = 0; cycle < UNIT_RING; cycle++)
        core->units.ring[cycle] = core->units.headroom;
    core->units.vacancies = (int64_t)config->issue_queue;
}

static void create_store_queue(struct core *core) {
    uint64_t places = round_up_to_power_of_two(core->config.store_queue + MAX_OPERANDS + 1);
    core->store_mask = places - 1;
    STATE(core, stores, places);
    STATE(core, set_of_pc, core->config.store_sets);
    STATE(core, last_store_of_set, core->config.store_sets + 1);
    core->store_queue =
        (struct store_queue){.released = places, .sent = places, .tail = places, .awaited = UINT64_MAX, .wake = NEVER};
}

static bool never_hits(struct port *port, uint64_t address, uint64_t virtual_address, uint64_t pc,
                       enum packet_cause cause, tick_t when) {
    (void)port, (void)address, (void)pc, (void)cause, (void)virtual_address, (void)when;
    return false;
}

static struct leases *leases_of(struct core *core, const struct port *port) {
    struct leases *leases = port->leases ? port->leases : component_allocate(&core->component, 1, sizeof *leases);
    leases_review(leases);
    return leases;
}

void core_learn_ports(struct core *core) {
    enum { LINE_WITHOUT_CACHE = 64 };
    if (core->data_hits)
        return;
    const struct port *fetch = core->ports[PORT_FETCH].peer, *data = core->ports[PORT_DATA].peer;
    struct timing *timing = &core->timing;
    core->fetch_hits = fetch->ops->try_hit ? fetch->ops->try_hit : never_hits;
    core->data_hits = data->ops->try_hit ? data->ops->try_hit : never_hits;
    core->fetch_leases = leases_of(core, fetch);
    core->data_leases = leases_of(core, data);
    timing->fetch_hit_latency = divide_up(fetch->hit_latency, timing->period);
    timing->data_hit_latency = max_u64(divide_up(data->hit_latency, timing->period), 1);
    timing->data_line_mask = (data->line_bytes ? data->line_bytes : LINE_WITHOUT_CACHE) - 1;
    timing->line_mask = (fetch->line_bytes ? fetch->line_bytes : LINE_WITHOUT_CACHE) - 1;
    timing->load_to_use = timing->data_hit_latency + timing->load_latency;
}

static void init(struct component *component) {
    core_learn_ports((struct core *)component);
}

uint64_t core_wake_at(struct core *core, tick_t when) {
    uint64_t cycle = component_cycle_at(&core->component, when);
    core_plan(core, cycle);
    core_clock_wake(core->setup.clock, core->clock_place, cycle * core->timing.period);
    return cycle;
}

static void startup(struct component *component) {
    core_wake((struct core *)component);
}

static void fire(struct component *component, struct event *event) {
    sync_receive((struct core *)component, event);
}

static void settle(struct component *component) {
    retire_settle((struct core *)component);
}

static bool busy(const struct component *component) {
    return !((const struct core *)component)->window.finished;
}

static void dump(const struct component *component, FILE *stream) {
    static const char *const fetch_waits[] = {
        "is running",          "waits for a cycle", "waits for a branch",      "waits for a line",
        "waits for its lines", "waits for a retry", "waits for a translation", "waits for the reader"};
    const struct core *core = (const struct core *)component;
    const struct window *window = &core->window;
    const struct marker *marker = &core->markers[window->markers % MARKER_RING].marker;
    fprintf(stream, "  cycle %" PRIu64 ": fetch %s, with %" PRIu64 " queued and %u misses\n", window->now,
            fetch_waits[core->fetch.wait], core->fetch.cursor - window->next, core->fetch.misses);
    fprintf(stream, "  %" PRIu64 " instructions and %" PRIu64 " stores are unfinished; %u accesses are under way\n",
            window->next - window->committing, core->store_queue.tail - core->store_queue.released, window->accesses);
    if (window->committing < window->next)
        fprintf(stream, "  the oldest is at %#" PRIx64 ", with address %#" PRIx64 "\n",
                entry_at(core, window->committing)->uop->pc,
                entry_at(core, window->committing)->uop->notes.operand_count
                    ? entry_at(core, window->committing)->address
                    : 0);
    if (window->next == window->next_marker && marker->kind == MARKER_WAIT)
        fprintf(stream, "  waits for thread %" PRIu32 " to pass point %" PRIu64 "\n", marker->thread, marker->value);
}

/* An entry points at its uop, so those in use are saved with a copy. */
static void checkpoint_entries(struct core *core, struct snapshot *snapshot) {
    bool restoring = snapshot_is_restoring(snapshot);
    uint64_t oldest = min_u64(core->retire.cursor, core->window.freed);
    for (uint64_t place = 0; place <= core->mask; place++) {
        struct entry *entry = &core->entries[place];
        snapshot_bytes(snapshot, (char *)entry + offsetof(struct entry, address),
                       sizeof *entry - offsetof(struct entry, address));
        if (((place - oldest) & core->mask) >= core->reader.tail - oldest)
            continue;
        if (!restoring)
            decode_detach(core, entry, 1);
        entry->uop = &core->own_uops[place];
        snapshot_bytes(snapshot, &core->own_uops[place], sizeof *entry->uop);
    }
}

/* The wake-up is saved with the core, not its clock, so that a checkpoint suits any number of host threads. */
static void checkpoint(struct component *component, struct snapshot *snapshot) {
    struct core *core = (struct core *)component;
    tick_t wake = core_clock_wake_time(core->setup.clock, core->clock_place);
    snapshot_bytes(snapshot, &wake, sizeof wake);
    checkpoint_entries(core, snapshot);
    if (!snapshot_is_restoring(snapshot))
        return;
    struct error error;
    if (!reader_catch_up(core, &error))
        snapshot_fail(snapshot, &error);
    core_clock_wake(core->setup.clock, core->clock_place, wake);
}

static void destroy(struct component *component) {
    struct core *core = (struct core *)component;
    branch_unit_destroy(core->branch_unit);
    uop_cache_free(&core->uop_cache);
}

static const struct component_ops core_ops = {.fire = fire,
                                              .init = init,
                                              .startup = startup,
                                              .settle = settle,
                                              .busy = busy,
                                              .dump = dump,
                                              .checkpoint = checkpoint,
                                              .destroy = destroy};

#define KEEP(core, member) component_keep(&(core)->component, &(core)->member, sizeof((core)->member))

struct core *core_create(const struct placement *placement, const struct core_setup *setup) {
    struct core *core = component_create(placement, &core_ops, sizeof *core);
    const struct trace_info *info = &setup->source->info;
    core->setup = *setup;
    core->config = setup->config->kind == CORE_BLOCKING ? blocking_config(setup->config) : *setup->config;
    core->timing = timing_from(core);
    core->clock_place = core_clock_add(setup->clock, core);
    create_ring(core);
    create_front_end(core);
    create_pools(core);
    create_window(core);
    create_units(core);
    create_store_queue(core);
    if (setup->team)
        STATE(core, signals_seen, TRACE_MAX_THREADS);
    KEEP(core, reader);
    KEEP(core, fetch);
    KEEP(core, window);
    KEEP(core, units);
    KEEP(core, markers);
    KEEP(core, store_queue);
    KEEP(core, store_filter);
    KEEP(core, register_ready);
    KEEP(core, registers_seen);
    KEEP(core, retire);
    count_queue_init(&core->commit_events, &core->component);
    retire_add_stats(core);

    core->branch_unit = branch_unit_create(&core->component, setup->branch, info);
    core->mmu = mmu_create(placement, setup->mmu, info, setup->number, setup->space, setup->shares_space);
    for (unsigned port = 0; port < PORT_COUNT; port++)
        port_init(&core->ports[port], &core->component,
                  port == PORT_FETCH || port == PORT_FETCH_MMU ? &fetch_port_ops : &data_port_ops, port);
    port_connect(&core->ports[PORT_FETCH_MMU], mmu_port(core->mmu, MMU_FETCH));
    port_connect(&core->ports[PORT_DATA_MMU], mmu_port(core->mmu, MMU_DATA));
    return core;
}

struct packet core_packet(struct core *core, enum packet_kind kind, enum packet_cause cause, uint32_t tag) {
    return (struct packet){.id = component_new_packet_id(&core->component),
                           .tag = tag,
                           .core = core->setup.number,
                           .space = core->setup.space,
                           .kind = kind,
                           .cause = cause};
}

struct component *core_component(struct core *core) {
    return &core->component;
}

struct mmu *core_mmu(struct core *core) {
    return core->mmu;
}

struct port *core_fetch_port(struct core *core) {
    return &core->ports[PORT_FETCH];
}

struct port *core_data_port(struct core *core) {
    return &core->ports[PORT_DATA];
}

struct count_queue *core_commit_events(struct core *core) {
    return &core->commit_events;
}

uint64_t core_committed(struct core *core) {
    retire_settle(core);
    return core->retire.warmed + core->stats.instructions;
}

unsigned core_commit_width(const struct core *core) {
    return (unsigned)core->timing.commit.width;
}

tick_t core_message_latency(const struct core *core) {
    return core->config.wake_latency * core->timing.period;
}
