/* A gem5 CPU's pipeline. The preset for its kind is fitted to gem5's default delays, so other delays shift its values.
 */
#include "config/gem5/objects.h"

#include <math.h>

enum { UNITS_MAX = 63, UNIT_KINDS_MAX = 256 };

/* gem5's classes of operation. A unit key counts the units that run the class. */
static const struct operation {
    const char *name, *units_key, *latency_key;
} operations[] = {
    {"IntAlu", "alus", "alu_latency"},
    {"IntMult", "multipliers", "multiply_latency"},
    {"IntDiv", NULL, "divide_latency"},
    {"FloatAdd", "fp_adders", "fp_add_latency"},
    {"FloatMult", "fp_multipliers", "fp_multiply_latency"},
    {"FloatMultAcc", NULL, "fp_multiply_add_latency"},
    {"FloatMisc", NULL, "fp_misc_latency"},
    {"FloatDiv", NULL, "fp_divide_latency"},
    {"FloatSqrt", NULL, "fp_sqrt_latency"},
    {"SimdAlu", NULL, "vector_latency"},
    {"MemRead", "load_ports", NULL},
    {"MemWrite", "store_ports", NULL},
};

struct units {
    uint64_t counts[COUNT_OF(operations)], latencies[COUNT_OF(operations)];
    bool pipelined_divide;
};

static void add_operation(struct units *units, struct object operation, uint64_t count, uint64_t latency,
                          bool pipelined) {
    for (size_t i = 0; count && i < COUNT_OF(operations); i++)
        if (object_is(operation, "opClass", operations[i].name)) {
            units->counts[i] += count;
            units->latencies[i] = latency;
        }
    if (count && object_is(operation, "opClass", "IntDiv"))
        units->pipelined_divide = pipelined;
}

/* The next object of a list, within a limit on how many are followed. */
static bool next_in(struct object owner, const char **list, unsigned *seen, struct object *item) {
    if (!**list || ++*seen > UNIT_KINDS_MAX)
        return false;
    *item = object_at(owner.gem5, object_next(owner.gem5, list, false).path);
    return true;
}

static void add_pool(struct units *units, struct object pool) {
    struct object unit, operation;
    const char *list = object_text(pool, "FUList");
    for (unsigned kinds = 0; next_in(pool, &list, &kinds, &unit);) {
        const char *classes = object_text(unit, "opList");
        for (unsigned seen = 0; next_in(unit, &classes, &seen, &operation);)
            add_operation(units, operation, object_number(unit, "count", 1), object_number(operation, "opLat", 1),
                          object_is(operation, "pipelined", "true"));
    }
}

static void map_units(struct object cpu, const struct units *units) {
    struct import_target core = object_target(cpu, "core");
    for (size_t i = 0; i < COUNT_OF(operations); i++) {
        if (units->counts[i] && operations[i].units_key)
            import_count(core, operations[i].units_key, min_u64(units->counts[i], UNITS_MAX));
        if (units->counts[i] && operations[i].latency_key)
            import_count(core, operations[i].latency_key, units->latencies[i]);
    }
    import_switch(core, "pipelined_divide", units->pipelined_divide);
}

static uint64_t sum_of(struct object cpu, const char *first, const char *second) {
    return object_number(cpu, first, 1) + object_number(cpu, second, 1);
}

/* Since gem5 25.1 each of several issue queues has its own units. */
static void map_issue_queues(struct object cpu) {
    struct units units = {0};
    struct object queue;
    uint64_t entries = object_number(cpu, "numIQEntries", 0);
    const char *list = object_text(cpu, "instQueues");
    add_pool(&units, object_child(cpu, "fuPool"));
    for (unsigned seen = 0; seen < 16 && next_in(cpu, &list, &seen, &queue);) {
        entries += object_number(queue, "numEntries", 0);
        add_pool(&units, object_child(queue, "fuPool"));
    }
    units.counts[COUNT_OF(operations) - 2] =
        min_u64(units.counts[COUNT_OF(operations) - 2], object_number(cpu, "cacheLoadPorts", UNITS_MAX));
    units.counts[COUNT_OF(operations) - 1] =
        min_u64(units.counts[COUNT_OF(operations) - 1], object_number(cpu, "cacheStorePorts", UNITS_MAX));
    if (entries)
        import_count(object_target(cpu, "core"), "issue_queue", entries);
    map_units(cpu, &units);
}

static void map_o3(struct object cpu) {
    enum { FRONT_STAGES = 4, PRESET_WIDTH = 4, PRESET_QUEUE = 32 };
    static const struct renaming rows[] = {{"fetchWidth", "fetch_width"},
                                           {"fetchBufferSize", "fetch_block"},
                                           {"commitWidth", "commit_width"},
                                           {"numROBEntries", "rob"},
                                           {"LQEntries", "load_queue"},
                                           {"SQEntries", "store_queue"},
                                           {"numPhysIntRegs", "int_registers"},
                                           {"numPhysFloatRegs", "fp_registers"},
                                           {"SSITSize", "store_sets"},
                                           {"store_set_clear_period", "store_set_lifetime"},
                                           {0}};
    struct import_target core = object_target(cpu, "core");
    object_rename(cpu, "core", rows);
    uint64_t width = min_u64(min_u64(object_needed(cpu, "decodeWidth"), object_needed(cpu, "renameWidth")),
                             object_needed(cpu, "dispatchWidth"));
    uint64_t to_rename = sum_of(cpu, "fetchToDecodeDelay", "decodeToRenameDelay");
    uint64_t stages = to_rename + object_number(cpu, "renameToIEWDelay", 2);
    import_count(core, "dispatch_width", width);
    import_count(core, "issue_width",
                 min_u64(min_u64(object_needed(cpu, "issueWidth"), object_needed(cpu, "wbWidth")), UNITS_MAX));
    import_shifted(core, "fetch_queue", object_number(cpu, "fetchQueueSize", PRESET_QUEUE) + stages * width,
                   PRESET_QUEUE + FRONT_STAGES * PRESET_WIDTH);
    import_shifted(core, "decode_latency", stages, FRONT_STAGES);
    import_shifted(core, "mispredict_penalty", sum_of(cpu, "iewToCommitDelay", "commitToFetchDelay"), 2);
    import_shifted(core, "decode_redirect_penalty", sum_of(cpu, "fetchToDecodeDelay", "decodeToFetchDelay"), 2);
    import_shifted(core, "commit_latency", object_number(cpu, "iewToCommitDelay", 1), 1);
    map_issue_queues(cpu);
}

/* Minor's units are chosen by rules for each instruction, so a file's own are not read; the preset has the default
 * ones.
 */
static void map_minor(struct object cpu) {
    enum { FRONT_STAGES = 3, PRESET_QUEUE = 20 };
    static const struct renaming rows[] = {{"decodeInputWidth", "fetch_width"},
                                           {"executeCommitLimit", "commit_width"},
                                           {"executeLSQTransfersQueueSize", "transfers"},
                                           {"executeMaxAccessesInMemory", "pending_accesses"},
                                           {"executeLSQStoreBufferSize", "store_buffer"},
                                           {"executeLSQMaxStoreBufferStoresPerCycle", "store_ports"},
                                           {0}};
    struct import_target core = object_target(cpu, "core");
    object_rename(cpu, "core", rows);
    uint64_t width = object_number(cpu, "executeInputWidth", 2);
    uint64_t to_fetch2 = object_number(cpu, "fetch1ToFetch2ForwardDelay", 1);
    import_count(core, "dispatch_width", min_u64(width, object_number(cpu, "executeIssueLimit", 2)));
    import_shifted(core, "fetch_queue",
                   object_number(cpu, "decodeInputBufferSize", 3) * object_number(cpu, "decodeInputWidth", 2) +
                       object_number(cpu, "executeInputBufferSize", 7) * width,
                   PRESET_QUEUE);
    import_shifted(core, "decode_latency",
                   to_fetch2 + sum_of(cpu, "fetch2ToDecodeForwardDelay", "decodeToExecuteForwardDelay"), FRONT_STAGES);
    import_shifted(core, "taken_branch_penalty", to_fetch2 + object_number(cpu, "fetch1ToFetch2BackwardDelay", 1), 2);
    import_shifted(core, "mispredict_penalty", object_number(cpu, "executeBranchDelay", 1), 1);
}

void gem5_map_core(void *context, unsigned index) {
    struct gem5 *gem5 = context;
    struct object cpu = object_at(gem5, gem5->cores[index].timed);
    import_in(object_target(cpu, "core"), "frequency", UNIT_FREQUENCY, llround(1e12 / (double)object_period(cpu)));
    if (object_number(cpu, "numThreads", 1) > 1)
        import_warn(&gem5->import, "a CPU's hardware threads are not modelled, so each runs one");
    if (object_is_a(cpu, "O3CPU"))
        map_o3(cpu);
    if (object_is_a(cpu, "MinorCPU"))
        map_minor(cpu);
    if (object_is_a(cpu, "O3CPU") || object_is_a(cpu, "MinorCPU"))
        gem5_map_prediction(cpu);
    gem5_map_private_caches(gem5, index);
}
