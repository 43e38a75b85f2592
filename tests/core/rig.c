#include "core/rig.h"

#include "base/memory.h"
#include "cache/cache.h"
#include "kernel/probe.h"
#include "support/settings.h"

#include <criterion/criterion.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

void rig_set(struct rig *rig, const char *settings) {
    char *copy = text_copy(settings), *rest = copy;
    for (char *word; (word = strsep(&rest, " ")) && *word;) {
        char *key = strsep(&word, "=");
        const struct param *param = param_find(core_params, key);
        struct error error;
        cr_assert_not_null(param, "%s", key);
        cr_assert(param_set(param, &rig->config, key, word, &error), "%s", error.message);
    }
    free(copy);
}

struct rig rig_create(const char *settings) {
    struct rig rig = {.pc = CODE,
                      .isa = ISA_RV64,
                      .facts = (TRACE_HAS_TIMES - 1) | TRACE_HAS_ADDRESS_SOURCES,
                      .block_length = 16,
                      .batch_blocks = 1,
                      .gives_ids = true};
    param_set_defaults(core_params, &rig.config);
    rig_set(&rig, "fetch_width=4 dispatch_width=4 issue_width=4 commit_width=4 fetch_block=0 decode_latency=1 "
                  "commit_latency=1 release_latency=1 load_latency=1 mispredict_penalty=2 forward_latency=2 "
                  "forward_delay=1 disambiguation=oracle wrong_path_fetch=off wrong_path_loads=off splitting=none "
                  "split_stores=off");
    rig_set(&rig, settings);
    return rig;
}

void rig_free(struct rig *rig) {
    free(rig->steps);
    free(rig->retired);
    free(rig->fetch_requests.items);
    free(rig->data_requests.items);
    stat_list_free(&rig->stats);
}

struct step *add_op(struct rig *rig, enum op_class op, uint8_t destination, uint8_t first, uint8_t second) {
    APPEND(rig->steps, rig->count, rig->capacity) = (struct step){.code = {.pc = rig->pc, .length = 4, .op = op}};
    rig->pc += 4;
    return with_destination(with_source(with_source(&rig->steps[rig->count - 1], first), second), destination);
}

struct step *with_operand(struct step *step, enum access_kind kind, uint64_t address, unsigned size) {
    step->addresses[step->code.operand_count] = address;
    step->code.operands[step->code.operand_count++] = (struct operand){.size = size, .kind = kind};
    return step;
}

struct step *with_source(struct step *step, uint8_t source) {
    if (source)
        step->code.sources[step->code.source_count++] = source;
    return step;
}

struct step *with_destination(struct step *step, uint8_t destination) {
    if (destination)
        step->code.destinations[step->code.destination_count++] = destination;
    return step;
}

struct step *with_step(struct step *step) {
    step->code.stepped |= 1U << step->code.destination_count;
    return with_destination(step, step->code.sources[0]);
}

struct step *add_load(struct rig *rig, uint8_t destination, uint8_t base, uint64_t address, unsigned size) {
    struct step *step = add_op(rig, OP_MOVE, destination, base, 0);
    step->code.address_source_count = base != 0;
    return with_operand(step, ACCESS_LOAD, address, size);
}

struct step *add_store(struct rig *rig, uint8_t base, uint8_t data, uint64_t address, unsigned size) {
    struct step *step = add_op(rig, OP_MOVE, 0, base, data);
    step->code.address_source_count = base != 0;
    return with_operand(step, ACCESS_STORE, address, size);
}

struct step *add_branch(struct rig *rig, uint8_t source, uint64_t target) {
    struct step *step = add_op(rig, OP_ALU, 0, source, 0);
    step->code.branch = BRANCH_CONDITIONAL;
    step->taken = target != 0;
    rig->pc = target ? target : rig->pc;
    return step;
}

static bool hits_below_missing(struct port *port, uint64_t address, uint64_t virtual_address, uint64_t pc,
                               enum packet_cause cause, tick_t when) {
    (void)virtual_address, (void)pc, (void)cause;
    if (when < component_now(port->owner))
        cr_assert_fail("a hit is asked for in the past");
    return address < MISSING;
}

static struct mock *mock_cache(struct simulation *simulation, unsigned hit_cycles) {
    static struct port_ops ops;
    struct mock *mock = mock_memory(simulation, MISS_CYCLES * CYCLE);
    ops = *mock->port.ops;
    ops.try_hit = hits_below_missing;
    mock->port.ops = &ops;
    mock->port.hit_latency = hit_cycles * CYCLE;
    return mock;
}

struct mock *rig_connect_data(const struct rig *rig, struct simulation *simulation, struct port *port) {
    if (!rig->cache) {
        struct mock *mock = mock_cache(simulation, HIT_CYCLES);
        mock->capacity = rig->mshrs;
        port_connect(port, &mock->port);
        return mock;
    }
    struct cache_config config = {0};
    param_set_defaults(cache_params, &config);
    settings_apply(cache_params, &config, "", rig->cache);
    struct placement placement = mock_placement(simulation, "l1d");
    struct cache *cache = cache_create(&placement, &(struct cache_setup){.config = &config, .upper_ports = 1});
    struct mock *memory = mock_memory(simulation, MISS_CYCLES * CYCLE);
    port_connect(port, cache_upper_port(cache, 0));
    port_connect(cache_lower_port(cache), &memory->port);
    return memory;
}

static void take_log(struct packet_log *log, struct mock *mock) {
    free(log->items);
    *log = mock->received;
    mock->received = (struct packet_log){0};
}

static void log_retired(void *context, const struct retirement *retirements, size_t count) {
    struct rig *rig = context;
    for (const struct retirement *uop = retirements; uop < retirements + count; uop++) {
        if (rig->retired_count == rig->count)
            cr_assert_fail("more has retired than the program holds");
        struct retirement *instruction = &rig->retired[rig->retired_count];
        uint64_t first_issue = rig->inside_instruction ? instruction->issued : uop->issued;
        *instruction = *uop;
        instruction->issued = first_issue;
        rig->inside_instruction = !uop->counted;
        rig->retired_count += uop->counted;
    }
}

struct counter {
    struct component component;
    struct event event;
    struct rig *rig;
    struct core *core;
};

static void count_fired(struct component *component, struct event *event) {
    struct counter *counter = (struct counter *)component;
    struct rig *rig = counter->rig;
    uint64_t count = ++rig->count_events * rig->count_every;
    uint64_t committed = core_committed(counter->core);
    if (committed != count)
        cr_assert_fail("the event for %" PRIu64 " fires at %" PRIu64, count, committed);
    rig->late_count_events += component_now(component) != rig->retired[count - 1].committed * CYCLE;
    count_queue_schedule(core_commit_events(counter->core), event, count + rig->count_every);
}

static void add_counter(struct rig *rig, struct simulation *simulation, struct core *core) {
    static const struct component_ops ops = {.fire = count_fired};
    struct placement placement = mock_placement(simulation, "counter");
    struct counter *counter = component_create(&placement, &ops, sizeof *counter);
    counter->rig = rig;
    counter->core = core;
    event_init(&counter->event, &counter->component, 0, PRIORITY_STATISTICS);
    count_queue_schedule(core_commit_events(core), &counter->event, rig->count_every);
}

static void default_parts(struct branch_config *branch, struct mmu_config *mmu) {
    struct error error;
    param_set_defaults(branch_params, branch);
    cr_assert(policy_choose(&branch->direction, branch_predictors, STRATA_PREDICTOR, "bimodal", &error));
    param_set_defaults(mmu_params, mmu);
    param_set_defaults(itlb_params, &mmu->itlb);
    param_set_defaults(dtlb_params, &mmu->dtlb);
    param_set_defaults(stlb_params, &mmu->stlb);
    param_set_defaults(walker_params, &mmu->walker);
    mmu->tlbs = false;
    mmu->preload_image = true;
    mmu->placement = PLACEMENT_IDENTITY;
}

static void collect_stats(struct rig *rig, struct simulation *simulation) {
    size_t count;
    simulation_finish(simulation);
    const struct stat_group *groups = simulation_stat_groups(simulation, &count);
    for (size_t i = 0; i < count; i++)
        stat_list_add_table(&rig->stats, groups[i].name, groups[i].table, groups[i].counters,
                            &(struct stat_span){.instructions = (double)rig->count});
}

void rig_run(struct rig *rig) {
    struct trace_source *source = rig_open_source(rig);
    struct branch_config branch = {0};
    struct mmu_config mmu = {0};
    default_parts(&branch, &mmu);
    stat_list_free(&rig->stats);
    rig->retired = reallocate(rig->retired, rig->count, sizeof *rig->retired);
    rig->retired_count = rig->count_events = 0;

    struct simulation *simulation = mock_simulation();
    struct placement placement = mock_placement(simulation, "core");
    struct core *core = core_create(&placement, &(struct core_setup){.config = &rig->config,
                                                                     .branch = &branch,
                                                                     .mmu = &mmu,
                                                                     .clock = core_clock_create(&placement),
                                                                     .source = source,
                                                                     .level_names = {"l1d"}});
    struct mock *fetch = mock_cache(simulation, 1), *data = rig_connect_data(rig, simulation, core_data_port(core));
    port_connect(core_fetch_port(core), &fetch->port);
    port_connect(mmu_walk_port(core_mmu(core)), &mock_memory(simulation, CYCLE)->port);
    struct probe probe = {.context = rig, .retired = log_retired};
    probe_attach(core_component(core), &probe);
    if (rig->count_every)
        add_counter(rig, simulation, core);

    mock_run(simulation);
    if (simulation_is_busy(simulation)) {
        simulation_dump(simulation, stderr);
        cr_assert_fail("the core hangs");
    }
    collect_stats(rig, simulation);
    size_t bare = 0;
    for (size_t i = 0; i < rig->count && rig->facts & TRACE_HAS_INSTRUCTIONS; i++)
        bare += rig->steps[i].code.flags & INSTRUCTION_BARE;
    cr_assert_eq(rig->retired_count, rig->count - bare);
    take_log(&rig->fetch_requests, fetch);
    take_log(&rig->data_requests, data);
    simulation_destroy(simulation);
    trace_close(source);
}

double rig_stat(const struct rig *rig, const char *name) {
    const struct stat_value *value = stat_list_find(&rig->stats, name);
    cr_assert_not_null(value, "%s", name);
    return value->value;
}
