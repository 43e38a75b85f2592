/* ChampSim's JSON configuration, as assignments on top of the preset `champsim`. Each member is removed from its object
 * as it is used, so whatever is left over is what is not modelled. A member that is absent has ChampSim's default. */
#include "base/memory.h"
#include "base/units.h"
#include "config/assignments.h"
#include "config/champsim/modules.h"
#include "config/config.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { NUMBER_MAX = 1 << 30 };
#define ABSENT UINT64_MAX

struct mapping {
    struct assignments *list;
    const char *file;
    json_t *root;
    json_t *unused; /* for each member that is not modelled, the parts that have it */
    uint64_t cores, line;
    bool two_levels;     /* the L2's lower level is DRAM */
    char core_suffix[8]; /* ".3", or empty for what holds for all cores */
    struct error *error;
    bool failed;
};

/* One of ChampSim's parts, and the section that it becomes. */
struct part {
    struct mapping *mapping;
    const char *name, *section;
    json_t *members;
};

static void fail_member(const struct part *part, const char *member, const char *wanted) {
    if (!part->mapping->failed)
        error_set(part->mapping->error, "%s: \"%s\" of %s is not %s; correct it", part->mapping->file, member,
                  part->name, wanted);
    part->mapping->failed = true;
}

static double take_real(const struct part *part, const char *member, double absent) {
    const json_t *value = json_object_get(part->members, member);
    double number = json_is_boolean(value) ? json_is_true(value) : json_number_value(value);
    bool valid = (json_is_number(value) || json_is_boolean(value)) && number >= 0 && number <= NUMBER_MAX;
    if (value && !valid)
        fail_member(part, member, "a number from 0 to 2^30");
    json_object_del(part->members, member);
    return valid ? number : absent;
}

static uint64_t take(const struct part *part, const char *member, uint64_t absent) {
    double number = take_real(part, member, -1);
    if (number != floor(number))
        fail_member(part, member, "a whole number");
    return number < 0 ? absent : (uint64_t)number;
}

/* A number, or a text such as "32kB". */
static uint64_t take_size(const struct part *part, const char *member, uint64_t absent) {
    const char *text = json_string_value(json_object_get(part->members, member));
    if (!text)
        return take(part, member, absent);
    if (!units_parse(UNIT_SIZE, text, &absent, &(struct error){0}))
        fail_member(part, member, "a size");
    json_object_del(part->members, member);
    return absent;
}

static uint64_t take_or_log2(const struct part *part, const char *member, const char *log2_member) {
    uint64_t bits = take(part, log2_member, ABSENT);
    return take_size(part, member, bits == ABSENT ? ABSENT : UINT64_C(1) << min_u64(bits, 40));
}

static void set_text(const struct part *part, const char *key, const char *value) {
    const struct mapping *mapping = part->mapping;
    char *full_key = text_format("%s%s.%s", part->section, mapping->core_suffix, key);
    char *origin = text_format("%s: %s", mapping->file, part->name);
    assignments_add(mapping->list, full_key, value, origin, NULL);
    free(origin);
    free(full_key);
}

static void set_in(const struct part *part, const char *key, enum unit_kind unit, uint64_t value) {
    set_text(part, key, units_format(unit, value).text);
}

static void set(const struct part *part, const char *key, uint64_t value) {
    set_in(part, key, UNIT_COUNT, value);
}

static struct part as_section(const struct part *part, const char *section) {
    return (struct part){part->mapping, part->name, section, part->members};
}

static json_t *find_named(const struct mapping *mapping, const char *name) {
    static const char *const lists[] = {"caches", "ptws"};
    for (size_t list = 0; name && list < COUNT_OF(lists); list++) {
        const json_t *items = json_object_get(mapping->root, lists[list]);
        for (size_t i = 0; i < json_array_size(items); i++) {
            const char *own = json_string_value(json_object_get(json_array_get(items, i), "name"));
            if (own && strcmp(own, name) == 0)
                return json_array_get(items, i);
        }
    }
    return NULL;
}

/* A core's own description of a part, given in place or by name, wins over the one at the top. */
static struct part open_part(struct mapping *mapping, json_t *core, const char *name, const char *section) {
    struct part part = {mapping, name, section, json_object()};
    json_t *layers[] = {json_object_get(core, name), json_object_get(mapping->root, name), find_named(mapping, name)};
    for (size_t i = 0; i < COUNT_OF(layers); i++) {
        json_t *layer = json_is_string(layers[i]) ? find_named(mapping, json_string_value(layers[i])) : layers[i];
        if (layer && json_object_update_missing(part.members, layer) != 0)
            fail_member(&(struct part){mapping, "the file", NULL, NULL}, name, "an object");
    }
    json_object_del(core, name);
    return part;
}

static void note_unused(struct mapping *mapping, const char *member, const char *part) {
    if (!json_object_get(mapping->unused, member))
        json_object_set_new(mapping->unused, member, json_object());
    json_object_set_new(json_object_get(mapping->unused, member), part, json_null());
}

static void close_part(struct part *part) {
    const char *member;
    json_t *value;
    json_object_del(part->members, "name");
    json_object_foreach(part->members, member, value) {
        note_unused(part->mapping, member, part->name);
    }
    json_decref(part->members);
}

static void map_module(const struct part *part, const char *member, const char *key) {
    struct warnings *warnings = &part->mapping->list->warnings;
    const json_t *value = json_object_get(part->members, member);
    if (json_array_size(value) > 1)
        warnings_add(warnings, "%s: %s has several of \"%s\", and only the first is modelled", part->mapping->file,
                     part->name, member);
    value = json_is_array(value) ? json_array_get(value, 0) : value;
    const char *name = json_string_value(json_is_object(value) ? json_object_get(value, "path") : value);
    if (value && !name)
        fail_member(part, member, "the name of a module");
    enum strata_policy_kind kind = *member == 'p'   ? STRATA_PREFETCHER
                                   : *member == 'r' ? STRATA_REPLACEMENT
                                                    : STRATA_PREDICTOR;
    const char *usual = !key ? "basic_btb" : *member == 'p' ? "no" : *member == 'r' ? "lru" : "hashed_perceptron";
    const char *last = !name ? usual : strrchr(name, '/') ? strrchr(name, '/') + 1 : name;
    bool known = key ? champsim_module_find(kind, last) != NULL : strcmp(last, usual) == 0;
    if (!known)
        warnings_add(warnings, "%s: the %s \"%.80s\" of %s is not modelled, so \"%s\" is used", part->mapping->file,
                     member, name, part->name, usual);
    if (key)
        set_text(part, key, champsim_module_find(kind, known ? last : usual)->policy);
    json_object_del(part->members, member);
}

/* A cache or a TLB, with what ChampSim works out for whatever is left unsaid. */
struct shape {
    uint64_t sets, ways, look_up, fill, ports, mshrs;
};

static struct shape take_shape(const struct part *part, uint64_t default_sets, uint64_t default_ways, uint64_t line) {
    uint64_t size = take_or_log2(part, "size", "log2_size"), sets = take_or_log2(part, "sets", "log2_sets");
    uint64_t ways = take_or_log2(part, "ways", "log2_ways");
    struct shape shape = {.ways = ways == ABSENT ? default_ways : min_u64(ways, NUMBER_MAX)};
    sets = sets != ABSENT ? sets : size != ABSENT ? size / max_u64(shape.ways * line, 1) : default_sets;
    shape.sets = round_up_to_power_of_two(min_u64(sets, NUMBER_MAX));
    if (shape.sets != sets)
        warnings_add(&part->mapping->list->warnings, "%s: the %ju sets of %s become %ju, as they do in ChampSim",
                     part->mapping->file, (uintmax_t)sets, part->name, (uintmax_t)shape.sets);
    uint64_t latency =
        max_u64(take(part, "latency", llround(pow((double)(shape.sets * shape.ways), 0.343) * 0.416)), 2);
    shape.fill = max_u64(take(part, "fill_latency", (latency + 1) / 2), 1);
    shape.look_up = max_u64(take(part, "hit_latency", latency - min_u64(latency, shape.fill)), 1);
    shape.ports = max_u64(take(part, "max_tag_check", take(part, "max_read", shape.sets >> 9)), 1);
    shape.mshrs = take(part, "mshr_size", min_u64(max_u64(shape.sets * shape.fill * shape.ports >> 4, 1), 1024));
    return shape;
}

/* A switch that is modelled in just one position is no news there. */
static void take_if_off(const struct part *part, const char *member) {
    if (json_is_false(json_object_get(part->members, member)))
        json_object_del(part->members, member);
}

static void map_prefetching(const struct part *part, uint64_t default_queue) {
    char *kinds = json_dumps(json_object_get(part->members, "prefetch_activate"), JSON_ENCODE_ANY);
    set_text(part, "prefetch_on_stores", kinds && (strstr(kinds, "RFO") || strstr(kinds, "WRITE")) ? "on" : "off");
    if (kinds && strstr(kinds, "LOAD") && strstr(kinds, "PREFETCH") && !strstr(kinds, "TRANSLATION"))
        json_object_del(part->members, "prefetch_activate");
    free(kinds);
    set(part, "prefetch_queue", take(part, "pq_size", default_queue));
    take_if_off(part, "prefetch_as_load");
    take_if_off(part, "virtual_prefetch");
    map_module(part, "prefetcher", "prefetcher");
}

enum cache_role { ROLE_L1I, ROLE_L1D, ROLE_L2C, ROLE_LLC };

static struct shape map_cache(struct mapping *mapping, json_t *core, enum cache_role role) {
    static const struct {
        const char *name, *section;
        uint64_t sets, ways, requests, prefetches;
    } roles[] = {{"L1I", "l1i", 64, 8, 32, 32},
                 {"L1D", "l1d", 128, 12, 32, 8},
                 {"L2C", "l2", 1024, 8, 16, 16},
                 {"LLC", "llc", 2048, 16, 32, 32}};
    struct part part = open_part(mapping, core, roles[role].name, roles[role].section);
    uint64_t sets = roles[role].sets * (role == ROLE_LLC ? mapping->cores : 1);
    struct shape shape = take_shape(&part, sets, roles[role].ways, mapping->line);
    unsigned __int128 size = (unsigned __int128)shape.sets * shape.ways * mapping->line;
    set_in(&part, "size", UNIT_SIZE, size > UINT64_MAX ? UINT64_MAX : (uint64_t)size);
    set(&part, "ways", shape.ways);
    set(&part, "line", mapping->line);
    set(&part, "latency", shape.look_up + (role == ROLE_L1I));
    set(&part, "miss_latency", shape.look_up + 1);
    set(&part, "fill_latency", shape.fill);
    set(&part, "mshrs", shape.mshrs);
    set(&part, "queue", take(&part, "rq_size", roles[role].requests));
    if (role >= ROLE_L2C) /* the core's own ports bound the first level */
        set(&part, "ports", min_u64(shape.ports, 64));
    if (role == ROLE_LLC)
        set_in(&(struct part){mapping, "LLC", "machine", NULL}, "shared_frequency", UNIT_FREQUENCY,
               llround(take_real(&part, "frequency", 0) * 1e6));
    const char *below = json_string_value(json_object_get(part.members, "lower_level"));
    if (role == ROLE_L2C && below && (strcmp(below, "DRAM") == 0 || strcmp(below, "LLC") == 0)) {
        mapping->two_levels |= strcmp(below, "DRAM") == 0;
        json_object_del(part.members, "lower_level");
    }
    map_prefetching(&part, roles[role].prefetches);
    map_module(&part, "replacement", "replacement");
    close_part(&part);
    return shape;
}

static struct shape map_tlb(struct mapping *mapping, json_t *core, const char *name, const char *section, uint64_t sets,
                            uint64_t ways) {
    struct part part = open_part(mapping, core, name, section);
    struct shape shape = take_shape(&part, sets, ways, 4096);
    set(&part, "entries", shape.sets * shape.ways);
    set(&part, "ways", shape.ways);
    if (strcmp(name, "STLB") == 0)
        set(&part, "latency", shape.look_up + 2);
    if (strcmp(name, "DTLB") == 0)
        set(&part, "mshrs", min_u64(shape.mshrs, 256));
    take_if_off(&part, "prefetch_as_load");
    close_part(&part);
    return shape;
}

static void map_translation(struct mapping *mapping, json_t *core) {
    static const struct {
        const char *sets_member, *ways_member, *entries_key, *ways_key;
        uint64_t sets, ways;
    } caches[] = {{"pscl2_set", "pscl2_way", "cache2_entries", "cache2_ways", 4, 8},
                  {"pscl3_set", "pscl3_way", "cache3_entries", "cache3_ways", 2, 4},
                  {"pscl4_set", "pscl4_way", "cache4_entries", "cache4_ways", 1, 4},
                  {"pscl5_set", "pscl5_way", "cache5_entries", "cache5_ways", 1, 2}};
    map_tlb(mapping, core, "ITLB", "itlb", 16, 4);
    map_tlb(mapping, core, "DTLB", "dtlb", 16, 4);
    struct shape second = map_tlb(mapping, core, "STLB", "stlb", 128, 12);
    struct part walker = open_part(mapping, core, "PTW", "walker");
    set(&walker, "walks", min_u64(second.mshrs, 256));
    set(&walker, "latency", second.fill);
    for (size_t i = 0; i < COUNT_OF(caches); i++) {
        uint64_t ways = take(&walker, caches[i].ways_member, caches[i].ways);
        set(&walker, caches[i].entries_key, take(&walker, caches[i].sets_member, caches[i].sets) * ways);
        set(&walker, caches[i].ways_key, ways);
    }
    close_part(&walker);
}

static void map_front_end(const struct part *core) {
    enum { REJOIN_WIDTH = 5 }; /* of decoded and cached instructions, which ChampSim's JSON cannot change */
    uint64_t penalty = take(core, "mispredict_penalty", 1);
    set(core, "fetch_width", take(core, "fetch_width", 6));
    set(core, "fetch_queue",
        take(core, "ifetch_buffer_size", 64) + take(core, "decode_buffer_size", 32) +
            take(core, "dispatch_buffer_size", 32));
    set(core, "dispatch_width",
        min_u64(min_u64(take(core, "decode_width", 6), take(core, "dispatch_width", 6)), REJOIN_WIDTH));
    set(core, "decode_latency",
        3 + take(core, "decode_latency", 1) + take(core, "dispatch_latency", 1) + take(core, "schedule_latency", 0));
    set(core, "mispredict_penalty", penalty);
    set(core, "decode_redirect_penalty", penalty + 3);
    struct part decoded = open_part(core->mapping, core->members, "DIB", "core"), branch = as_section(core, "branch");
    set(&decoded, "decoded_cache_sets", take(&decoded, "sets", take(core, "dib_set", 32)));
    set(&decoded, "decoded_cache_ways", take(&decoded, "ways", take(core, "dib_way", 8)));
    set(&decoded, "decoded_cache_window", take(&decoded, "window_size", take(core, "dib_window", 16)));
    close_part(&decoded);
    map_module(&branch, "branch_predictor", "predictor");
    map_module(&branch, "btb", NULL);
}

static void map_back_end(const struct part *core) {
    static const struct {
        const char *member, *key;
        uint64_t absent;
    } rows[] = {{"execute_width", "issue_width", 4},
                {"retire_width", "commit_width", 5},
                {"rob_size", "rob", 352},
                {"scheduler_size", "issue_queue", 128},
                {"lq_size", "load_queue", 128},
                {"sq_size", "store_queue", 72},
                {"lq_width", "load_ports", 2},
                {"sq_width", "store_ports", 2},
                {"register_file_size", "int_registers", 128}};
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        set(core, rows[i].key, take(core, rows[i].member, rows[i].absent));
    set(core, "alu_latency", 1 + take(core, "execute_latency", 0));
}

/* What stands at the top of the file and belongs to no other part is a default for every core. */
static void map_core(struct mapping *mapping, json_t *description, json_t *top) {
    struct part core = {mapping, "the core", "core", json_object()};
    if (description && json_object_update(core.members, description) != 0)
        fail_member(&(struct part){mapping, "the file", NULL, NULL}, "ooo_cpu", "a list of objects");
    json_object_update_missing(core.members, top);
    set_in(&core, "frequency", UNIT_FREQUENCY, llround(take_real(&core, "frequency", 4000) * 1e6));
    map_front_end(&core);
    map_back_end(&core);
    set(&core, "fetch_misses", min_u64(map_cache(mapping, core.members, ROLE_L1I).mshrs, 64));
    map_cache(mapping, core.members, ROLE_L1D);
    map_cache(mapping, core.members, ROLE_L2C);
    map_translation(mapping, core.members);
    close_part(&core);
}

static void map_cores(struct mapping *mapping, json_t *top) {
    json_t *cores = json_object_get(mapping->root, "ooo_cpu"),
           *first = json_is_array(cores) ? json_array_get(cores, 0) : cores;
    uint64_t repeats = divide_up(mapping->cores, max_u64(json_array_size(cores), 1));
    map_core(mapping, first, top);
    for (unsigned core = 1; core < mapping->cores; core++) {
        json_t *own = json_array_get(cores, core / repeats);
        snprintf(mapping->core_suffix, sizeof mapping->core_suffix, ".%u", core % MACHINE_MAX_CORES);
        if (own && !json_equal(own, first))
            map_core(mapping, own, top);
    }
    *mapping->core_suffix = '\0';
}

static void map_dram_timings(const struct part *dram, uint64_t burst, uint64_t row_active) {
    uint64_t column = take(dram, "tCAS", 24);
    set(dram, "burst", burst);
    set(dram, "cl", column);
    set(dram, "cwl", column);
    set(dram, "trcd", take(dram, "tRCD", 24));
    set(dram, "trp", take(dram, "tRP", 24));
    set(dram, "trtp", column + burst);
    set(dram, "tccd_bank", column + burst);
    set(dram, "drain_delay", column + burst);
    set(dram, "tccd_l", burst + 1);
    set(dram, "turnaround", row_active);
    double microseconds =
        take_real(dram, "refresh_period", 32) * 1000 / (double)max_u64(take(dram, "refreshes_per_period", 8192), 1);
    set_in(dram, "trefi", UNIT_TIME, (uint64_t)microseconds * 1000000);
}

static void map_dram(struct mapping *mapping) {
    struct part dram = open_part(mapping, NULL, "physical_memory", "dram");
    double megatransfers = take_real(&dram, "frequency", take_real(&dram, "data_rate", 3200));
    uint64_t groups = take(&dram, "bankgroups", 8), banks = take(&dram, "banks", 4);
    uint64_t rows = take(&dram, "bank_rows", take(&dram, "rows", 65536));
    uint64_t columns = take(&dram, "bank_columns", take(&dram, "columns", 1024));
    uint64_t width = max_u64(take(&dram, "channel_width", 8), 1), row_active = take(&dram, "tRAS", 52);
    set_in(&dram, "tck", UNIT_TIME, llround(2e6 / fmax(megatransfers, 1)));
    set(&dram, "channels", take(&dram, "channels", 1));
    set(&dram, "ranks", take(&dram, "ranks", 1));
    set(&dram, "bank_groups", groups);
    set(&dram, "banks_per_group", banks);
    set(&dram, "rows", rows);
    set(&dram, "row_size", columns * width);
    set(&dram, "burst_size", mapping->line);
    set(&dram, "read_queue", take(&dram, "rq_size", 64));
    set(&dram, "write_queue", take(&dram, "wq_size", 64));
    double gibibits = (double)groups * (double)banks * (double)rows * (double)columns * 8 * 0x1p-30;
    set(&dram, "trfc", (uint64_t)fmin(sqrt(gibibits) * (double)row_active, NUMBER_MAX));
    map_dram_timings(&dram, max_u64(mapping->line / width / 2, 1), row_active);
    close_part(&dram);
}

static void map_virtual_memory(struct mapping *mapping, uint64_t page) {
    struct part mmu = open_part(mapping, NULL, "virtual_memory", "mmu"), walker = as_section(&mmu, "walker");
    bool scattered = !json_is_false(json_object_get(mmu.members, "randomization"));
    uint64_t penalty = take(&mmu, "minor_fault_penalty", 200);
    set(&mmu, "page_size", page);
    set_text(&mmu, "placement", scattered ? "random" : "sequential");
    set(&mmu, "seed", take(&mmu, "randomization", 1));
    set(&mmu, "first_touch_latency", penalty);
    set(&walker, "new_table_latency", penalty);
    set(&walker, "levels", take(&mmu, "num_levels", 5));
    if (take_size(&mmu, "pte_page_size", 4096) != 4096)
        note_unused(mapping, "pte_page_size", mmu.name);
    close_part(&mmu);
}

static void warn_of_unused(const struct mapping *mapping) {
    const char *member, *part;
    json_t *parts, *nothing;
    json_object_foreach(mapping->unused, member, parts) {
        char names[128] = "";
        json_object_foreach(parts, part, nothing) {
            snprintf(names + strlen(names), sizeof names - strlen(names), "%s%s", *names ? ", " : "", part);
        }
        warnings_add(&mapping->list->warnings, "%s: \"%.80s\" of %s is not modelled", mapping->file, member, names);
    }
}

static bool map_machine(struct mapping *mapping) {
    static const char *const elsewhere[] = {"ooo_cpu", "LLC",  "physical_memory", "virtual_memory",
                                            "caches",  "ptws", "executable_name", "heartbeat_frequency"};
    struct part top = {mapping, "the file", "machine", json_copy(mapping->root)};
    mapping->cores = take(&top, "num_cores", 1);
    mapping->line = min_u64(take_size(&top, "block_size", 64), NUMBER_MAX);
    if (!mapping->cores || mapping->cores > MACHINE_MAX_CORES) {
        fail_member(&top, "num_cores", "a number from 1 to 64");
        mapping->cores = 1;
    }
    set(&top, "cores", mapping->cores);
    map_virtual_memory(mapping, take_size(&top, "page_size", 4096));
    for (size_t i = 0; i < COUNT_OF(elsewhere); i++)
        json_object_del(top.members, elsewhere[i]);
    map_cores(mapping, top.members);
    if (mapping->two_levels)
        set_text(&top, "shared_caches", "none");
    else
        map_cache(mapping, NULL, ROLE_LLC);
    map_dram(mapping);
    warn_of_unused(mapping);
    json_decref(top.members);
    return !mapping->failed;
}

static bool is_one_configuration(const struct mapping *mapping) {
    if (json_is_array(mapping->root))
        return error_set(mapping->error, "%s: this is a list; give each of its configurations a file of its own",
                         mapping->file);
    return !json_object_get(mapping->root, "stats") ||
           error_set(mapping->error,
                     "%s: this is a result, not a ChampSim configuration; `strata config` prints a machine file",
                     mapping->file);
}

bool assignments_from_champsim(struct assignments *list, const struct machine_text *file, struct error *error) {
    json_error_t problem;
    struct mapping mapping = {
        .list = list, .file = file->name, .root = json_loads(file->text, 0, &problem), .error = error};
    if (!mapping.root)
        return error_set(error, "%s:%d:%d: %s; correct the JSON", file->name, problem.line, problem.column,
                         problem.text);
    mapping.unused = json_object();
    bool done =
        is_one_configuration(&mapping) && assignments_load(list, "champsim", file, error) && map_machine(&mapping);
    json_decref(mapping.unused);
    json_decref(mapping.root);
    return done;
}
