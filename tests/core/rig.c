#include "core/rig.h"

#include "base/memory.h"
#include "kernel/probe.h"
#include "support/mock.h"

#include <criterion/criterion.h>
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
    struct rig rig = {.pc = CODE, .isa = ISA_RV64, .block_length = 16};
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
    stat_list_free(&rig->stats);
}

struct step *add_op(struct rig *rig, enum op_class op, uint8_t destination, uint8_t first, uint8_t second) {
    struct instruction code = {.pc = rig->pc, .length = 4, .op = op, .destinations = {destination}};
    code.destination_count = destination != 0;
    if (first)
        code.sources[code.source_count++] = first;
    if (second)
        code.sources[code.source_count++] = second;
    rig->pc += 4;
    APPEND(rig->steps, rig->count, rig->capacity) = (struct step){.code = code};
    return &rig->steps[rig->count - 1];
}

static struct step *with_operand(struct step *step, enum access_kind kind, uint64_t address, unsigned size) {
    step->code.operands[step->code.operand_count++] = (struct operand){.size = size, .kind = kind};
    step->addresses[0] = address;
    return step;
}

struct step *add_load(struct rig *rig, uint8_t destination, uint8_t base, uint64_t address, unsigned size) {
    return with_operand(add_op(rig, OP_MOVE, destination, base, 0), ACCESS_LOAD, address, size);
}

struct step *add_store(struct rig *rig, uint8_t base, uint8_t data, uint64_t address, unsigned size) {
    return with_operand(add_op(rig, OP_MOVE, 0, base, data), ACCESS_STORE, address, size);
}

struct step *add_branch(struct rig *rig, uint8_t source, uint64_t target) {
    struct step *step = add_op(rig, OP_ALU, 0, source, 0);
    step->code.branch = BRANCH_CONDITIONAL;
    step->taken = target != 0;
    rig->pc = target ? target : rig->pc;
    return step;
}

/* Gives one block a batch. */
struct step_source {
    struct trace_source source;
    const struct rig *rig;
    size_t next;
    struct block block;
    struct instruction code[MAX_BLOCK_LENGTH];
    uint64_t addresses[2 * MAX_BLOCK_LENGTH];
};

static bool next_batch(struct trace_source *source, struct batch *batch, struct error *error) {
    struct step_source *steps = (struct step_source *)source;
    const struct rig *rig = steps->rig;
    struct block *block = &steps->block;
    (void)error;
    *block = (struct block){.code = steps->code};
    while (steps->next < rig->count && block->length < rig->block_length) {
        const struct step *step = &rig->steps[steps->next++];
        steps->code[block->length++] = step->code;
        for (unsigned i = 0; i < step->code.operand_count; i++)
            steps->addresses[block->address_count++] = step->addresses[i];
        if (step->code.branch) {
            block->taken = step->taken;
            block->target = !step->taken ? 0 : steps->next < rig->count ? step[1].code.pc : rig->pc;
            break;
        }
    }
    *batch = (struct batch){.blocks = block,
                            .block_count = block->length != 0,
                            .addresses = steps->addresses,
                            .address_count = block->address_count,
                            .marker = {block->length ? MARKER_NONE : MARKER_END}};
    return true;
}

static bool hits_below_missing(struct port *port, uint64_t address, uint64_t virtual_address, uint64_t pc,
                               enum packet_cause cause, tick_t when) {
    (void)virtual_address, (void)pc, (void)cause;
    cr_assert_geq(when, component_now(port->owner));
    return address < MISSING;
}

static struct mock *mock_cache(struct simulation *simulation, struct port_ops *ops, unsigned hit_cycles) {
    struct mock *mock = mock_memory(simulation, MISS_CYCLES * CYCLE);
    *ops = *mock->port.ops;
    ops->try_hit = hits_below_missing;
    mock->port.ops = ops;
    mock->port.hit_latency = hit_cycles * CYCLE;
    return mock;
}

static void log_retired(void *context, const struct retirement *retirements, size_t count) {
    struct rig *rig = context;
    for (const struct retirement *uop = retirements; uop < retirements + count; uop++) {
        cr_assert_lt(rig->retired_count, rig->count);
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
    cr_assert_eq(core_committed(counter->core), count);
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
    static const struct trace_source_ops source_ops = {.next = next_batch};
    struct step_source steps = {.rig = rig, .source = {.ops = &source_ops, .name = "steps"}};
    steps.source.info = (struct trace_info){.isa = rig->isa,
                                            .facts = TRACE_HAS_TIMES - 1,
                                            .image_start = CODE,
                                            .image_end = 2ULL * MISSING,
                                            .stack_pointer = STACK_POINTER,
                                            .first_fp_register = FIRST_FP,
                                            .last_fp_register = FIRST_FP + 31};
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
                                                                     .source = &steps.source,
                                                                     .level_names = {"l1d"}});
    struct port_ops fetch_ops, data_ops;
    struct mock *fetch = mock_cache(simulation, &fetch_ops, 1), *data = mock_cache(simulation, &data_ops, HIT_CYCLES);
    data->capacity = rig->mshrs;
    port_connect(core_fetch_port(core), &fetch->port);
    port_connect(core_data_port(core), &data->port);
    port_connect(mmu_walk_port(core_mmu(core)), &mock_memory(simulation, CYCLE)->port);
    struct probe probe = {.context = rig, .retired = log_retired};
    probe_attach(core_component(core), &probe);
    if (rig->count_every)
        add_counter(rig, simulation, core);

    mock_run(simulation);
    cr_assert_not(simulation_is_busy(simulation));
    collect_stats(rig, simulation);
    cr_assert_eq(rig->retired_count, rig->count);
    rig->fetch_requests = fetch->received.count;
    rig->data_requests = data->received.count;
    simulation_destroy(simulation);
}

double rig_stat(const struct rig *rig, const char *name) {
    const struct stat_value *value = stat_list_find(&rig->stats, name);
    cr_assert_not_null(value, "%s", name);
    return value->value;
}
