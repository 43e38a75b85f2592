/* A ChampSim core. */
#include "config/champsim/part.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* With fewer descriptions than cores, the generations repeat them in different orders. */
struct part champsim_open_core(struct reading *reading, unsigned index) {
    json_t *cores = json_object_get(reading->root, "ooo_cpu");
    size_t count = max_u64(json_array_size(cores), 1), own = index / divide_up(reading->cores, count);
    if (reading->generation == CHAMPSIM_2022_01)
        own = index < count ? index : (index - 1) % count;
    struct part core = part_of(reading, json_is_array(cores) ? json_array_get(cores, own) : cores, "the core", "core");
    const char *name = json_string_value(json_object_get(core.members, "name"));
    if (name)
        snprintf(core.identity, sizeof core.identity, "%s", name);
    else
        snprintf(core.identity, sizeof core.identity, "cpu%u", index);
    json_object_update_missing(core.members, reading->core_defaults);
    return core;
}

static void map_front_end(const struct part *core) {
    enum { REJOIN_WIDTH = 5 }; /* of decoded and cached instructions, since 2024-12; the JSON cannot change it */
    struct import_target target = core->target;
    uint64_t penalty = part_take(core, "mispredict_penalty", 1);
    uint64_t width = min_u64(part_take(core, "decode_width", 6), part_take(core, "dispatch_width", 6));
    import_count(target, "fetch_width", part_take(core, "fetch_width", 6));
    import_shifted(target, "fetch_queue",
                   part_take(core, "ifetch_buffer_size", 64) + part_take(core, "decode_buffer_size", 32) +
                       part_take(core, "dispatch_buffer_size", 32),
                   128);
    import_count(target, "dispatch_width",
                 core->reading->generation == CHAMPSIM_2024_12 ? min_u64(width, REJOIN_WIDTH) : width);
    import_shifted(target, "decode_latency",
                   part_take(core, "decode_latency", 1) + part_take(core, "dispatch_latency", 1) +
                       part_take(core, "schedule_latency", 0),
                   2);
    import_shifted(target, "mispredict_penalty", penalty, 1);
    import_shifted(target, "decode_redirect_penalty", penalty, 1);
    struct part decoded = part_of_core(core, "DIB", "core");
    import_count(target, "decoded_cache_sets", part_take(&decoded, "sets", part_take(core, "dib_set", 32)));
    import_count(target, "decoded_cache_ways", part_take(&decoded, "ways", part_take(core, "dib_way", 8)));
    import_count(target, "decoded_cache_window", part_take(&decoded, "window_size", part_take(core, "dib_window", 16)));
    part_close(&decoded);
}

static void map_prediction(const struct part *core) {
    struct part branch = *core;
    branch.target.section = "branch";
    part_map_module(&branch, "branch_predictor", STRATA_PREDICTOR,
                    core->reading->generation == CHAMPSIM_2022_01 ? "bimodal" : "hashed_perceptron");
    part_map_module(&branch, "btb", STRATA_BTB, "basic_btb");
}

static void map_back_end(const struct part *core) {
    enum { REGISTERS_MAX = 16384, REGISTER_NAMES = 256, MOST_DESTINATIONS = 4 };
    static const struct {
        const char *member, *key;
        uint64_t absent;
    } rows[] = {{"execute_width", "issue_width", 4},    {"retire_width", "commit_width", 5},
                {"scheduler_size", "issue_queue", 128}, {"lq_size", "load_queue", 128},
                {"sq_size", "store_queue", 72},         {"lq_width", "load_ports", 2},
                {"sq_width", "store_ports", 2}};
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        import_count(core->target, rows[i].key, part_take(core, rows[i].member, rows[i].absent));
    /* Before 2024-12 nothing waited for a register. */
    uint64_t rob = part_take(core, "rob_size", 352),
             plenty = min_u64(REGISTER_NAMES + rob * MOST_DESTINATIONS, REGISTERS_MAX);
    import_count(core->target, "rob", rob);
    import_count(core->target, "int_registers",
                 part_take(core, "register_file_size", core->reading->dram_in_nanoseconds ? plenty : 128));
    import_count(core->target, "alu_latency", 1 + part_take(core, "execute_latency", 0));
}

void champsim_map_core(void *reading, unsigned index) {
    static const char *const parts[] = {"DIB", "L1I", "L1D", "L2C", "ITLB", "DTLB", "STLB", "PTW", "index"};
    struct part core = champsim_open_core(reading, index);
    import_in(core.target, "frequency", UNIT_FREQUENCY, llround(part_take_real(&core, "frequency", 4000) * 1e6));
    map_front_end(&core);
    map_prediction(&core);
    map_back_end(&core);
    champsim_map_private_caches(&core, index);
    champsim_map_translation(&core);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        json_object_del(core.members, parts[i]);
    part_close(&core);
}
