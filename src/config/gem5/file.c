/* A gem5 system as a whole: its CPUs, the classic caches that their ports lead to, and its memory. */
#include "config/gem5/objects.h"
#include "config/ini_lines.h"

#include <string.h>

/* From the least detailed to the most. */
static const struct model {
    const char *type, *preset;
} models[] = {
    {"CPU", "gem5-timing"}, {"TimingSimpleCPU", "gem5-timing"}, {"MinorCPU", "gem5-minor"}, {"O3CPU", "gem5-o3"}};

/* NULL if it is no CPU. */
static const struct model *model_of(struct object object) {
    for (size_t i = COUNT_OF(models); i--;)
        if (object_is_a(object, models[i].type) && object_has(object, "clk_domain"))
            return &models[i];
    return NULL;
}

static bool find_cores(struct gem5 *gem5) {
    const char *path;
    json_t *parameters;
    json_object_foreach(gem5->objects, path, parameters) {
        struct object object = {gem5, path, parameters};
        if (object_is(object, "type", "RubySystem"))
            import_fail(&gem5->import, "this gem5 system has Ruby caches, and strata reads only classic ones; describe "
                                       "it in a machine file that extends gem5-o3");
        if (!model_of(object) || !*object_text(object, "dcache_port"))
            continue;
        if (gem5->core_count == MACHINE_MAX_CORES)
            import_fail(&gem5->import, "this gem5 system has over %d CPUs, which is the limit", MACHINE_MAX_CORES);
        else
            gem5->cores[gem5->core_count++] = (struct gem5_core){path, path};
    }
    if (!gem5->core_count)
        import_fail(&gem5->import, "this gem5 configuration has no CPU with a dcache_port; give the whole config.ini "
                                   "or config.json of a run with a CPU");
    return !gem5->import.failed;
}

static void prefer_detailed_cpus(struct gem5 *gem5) {
    const char *path;
    json_t *parameters;
    json_object_foreach(gem5->objects, path, parameters) {
        struct object waiting = {gem5, path, parameters};
        if (!model_of(waiting) || !object_is(waiting, "switched_out", "true"))
            continue;
        for (struct gem5_core *core = gem5->cores; core < gem5->cores + gem5->core_count; core++) {
            struct object timed = object_peek(gem5, core->timed);
            if (object_is(timed, "cpu_id", object_text(waiting, "cpu_id")) && model_of(waiting) > model_of(timed))
                core->timed = path;
        }
    }
}

static const struct model *common_model(struct gem5 *gem5) {
    struct object first = object_peek(gem5, gem5->cores[0].timed);
    for (unsigned i = 1; i < gem5->core_count; i++)
        if (model_of(object_peek(gem5, gem5->cores[i].timed)) != model_of(first))
            import_fail(&gem5->import, "%s and %s are different kinds of gem5 CPU; describe them in a machine file",
                        first.path, gem5->cores[i].timed);
    if (model_of(first) == models)
        import_warn(&gem5->import, "%.80s has no timing in gem5, so it is read as TimingSimpleCPU",
                    object_text(first, "type"));
    if (strcmp(first.path, gem5->cores[0].wired) != 0)
        import_warn(&gem5->import, "gem5 switches CPUs, and the one that is read is %s", first.path);
    return gem5->import.failed ? NULL : model_of(first);
}

/* What takes no time in system-call emulation is not worth naming. */
static void report_unused(struct gem5 *gem5) {
    static const char *const untimed[] = {
        "Root",     "System",       "Power",       "Voltage",      "ClockDomain",  "DVFS",    "Process",    "Workload",
        "EmuLinux", "RedirectPath", "Tracer",      "Disassembler", "ISA",          "Decoder", "Interrupts", "LocalApic",
        "Release",  "PMA",          "PMP",         "SetAssoc",     "RP",           "BadAddr", "IsaFake",    "MMU",
        "TLB",      "Walker",       "SnoopFilter", "MinorOpClass", "MinorFUTiming"};
    json_t *types = json_object(), *parameters;
    const char *path;
    json_object_foreach(gem5->objects, path, parameters) {
        struct object object = {gem5, path, parameters};
        bool quiet = json_object_get(gem5->used, path) || !object_has(object, "type");
        for (size_t i = 0; i < COUNT_OF(untimed); i++)
            quiet |= object_is_a(object, untimed[i]);
        if (!quiet)
            json_object_set_new_nocheck(types, object_text(object, "type"), json_null());
    }
    if (json_object_size(types))
        import_warn(&gem5->import, "gem5 objects of these types were passed over: %s", import_names(types).text);
    json_decref(types);
}

static void map_system(struct gem5 *gem5) {
    gem5->line = object_number(object_child(object_peek(gem5, gem5->cores[0].wired), "system"), "cache_line_size", 64);
    import_count((struct import_target){&gem5->import, "the system", "machine"}, "cores", gem5->core_count);
    if (object_is(object_at(gem5, "root"), "full_system", "true"))
        import_warn(&gem5->import,
                    "this is a full system, and it is read as in system-call emulation, with no TLB misses");
    gem5_map_hierarchy(gem5);
    import_cores(&gem5->import, gem5->core_count, gem5_map_core, gem5);
    gem5_map_shared_caches(gem5);
    gem5_map_memory(gem5);
    report_unused(gem5);
}

/* Frees `objects`. */
static bool read_objects(struct assignments *list, const struct machine_text *file, json_t *objects,
                         struct error *error) {
    struct gem5 gem5 = {
        .import = {.list = list, .file = file->name, .error = error}, .objects = objects, .used = json_object()};
    if (find_cores(&gem5)) {
        prefer_detailed_cpus(&gem5);
        const struct model *model = common_model(&gem5);
        if (model && import_start(&gem5.import, list, file, model->preset, error))
            map_system(&gem5);
    }
    json_decref(gem5.used);
    json_decref(objects);
    return !gem5.import.failed;
}

bool assignments_from_gem5_json(struct assignments *list, const struct machine_text *file, json_t *root,
                                struct error *error) {
    return read_objects(list, file, gem5_objects_from_json(root), error);
}

bool assignments_from_gem5_ini(struct assignments *list, const struct machine_text *file, struct error *error) {
    json_t *objects = ini_lines_as_json(file, false, error);
    return objects && read_objects(list, file, objects, error);
}
