/* A ChampSim configuration as a whole. */
#include "config/champsim/part.h"
#include "config/config.h"

#include <string.h>

static bool is_among(const char *word, const char *const *words) {
    while (*words && strcmp(*words, word) != 0)
        words++;
    return *words;
}

static void index_lists(struct reading *reading) {
    static const char *const lists[] = {"caches", "cache", "ptws"};
    for (size_t list = 0; list < COUNT_OF(lists); list++) {
        const json_t *items = json_object_get(reading->root, lists[list]);
        bool all_named = json_is_array(items);
        for (size_t i = 0; i < json_array_size(items); i++) {
            const char *name = json_string_value(json_object_get(json_array_get(items, i), "name"));
            all_named &= name != NULL;
            if (name && !json_object_get(reading->named, name))
                json_object_set(reading->named, name, json_array_get(items, i));
        }
        if (all_named)
            json_object_del(reading->core_defaults, lists[list]);
    }
}

static void map_machine(struct reading *reading) {
    static const char *const elsewhere[] = {"ooo_cpu", "LLC", "physical_memory", "virtual_memory", "champsim_version",
                                            /* These concern only ChampSim's build and output. */
                                            "executable_name", "heartbeat_frequency", "CC", "CXX", "CFLAGS", "CXXFLAGS",
                                            "CPPFLAGS", "LDFLAGS", "LDLIBS", "name"};
    struct part top = {reading, {&reading->import, "the file", "machine"}, reading->core_defaults, ""};
    for (size_t i = 0; i < COUNT_OF(elsewhere); i++)
        json_object_del(top.members, elsewhere[i]);
    index_lists(reading);
    champsim_find_generation(reading);
    reading->cores = part_take(&top, "num_cores", 1);
    reading->line = min_u64(part_take_size(&top, "block_size", 64), NUMBER_MAX);
    if (!reading->cores || reading->cores > MACHINE_MAX_CORES) {
        part_fail(&top, "num_cores", "a number from 1 to 64");
        reading->cores = 1;
    }
    import_count(top.target, "cores", reading->cores);
    champsim_map_virtual_memory(reading, part_take_size(&top, "page_size", 4096));
    champsim_map_hierarchy(reading);
    import_cores(&reading->import, reading->cores, champsim_map_core, reading);
    champsim_map_shared_caches(reading);
    champsim_map_dram(reading);
    const char *name;
    json_t *listed;
    json_object_foreach(reading->named, name, listed) {
        if (!json_object_get(reading->reached, name))
            part_note_unused(reading, name, "the list of caches");
    }
}

/* A fork's file may have members of its own. Any other JSON that has one could be anybody's, and would pass as
 * ChampSim's defaults. */
static const char *find_foreign_member(const struct reading *reading) {
    static const char *const proofs[] = {
        "ooo_cpu", "executable_name", "heartbeat_frequency", "DIB", "PTW", "champsim_version", NULL};
    static const char *const not_modelled[] = {"wq_size",
                                               "max_fill",
                                               "max_write",
                                               "virtual_prefetch",
                                               "prefetch_as_load",
                                               "prefetch_activate",
                                               "prefetcher",
                                               "replacement",
                                               "wq_check_full_addr",
                                               "frequency",
                                               "lower_level",
                                               "lower_translate",
                                               "pte_page_size",
                                               "turn_around_time",
                                               "refresh_period",
                                               NULL};
    const char *member;
    json_t *value;
    json_object_foreach(reading->root, member, value) {
        if (is_among(member, proofs))
            return NULL;
    }
    json_object_foreach(reading->unused, member, value) {
        if (!is_among(member, not_modelled) || json_object_get(value, "the core"))
            return member;
    }
    return NULL;
}

static bool report_unused(struct reading *reading) {
    const char *member = find_foreign_member(reading);
    json_t *parts;
    if (member)
        return error_set(reading->import.error,
                         "%s: this is not a ChampSim configuration, which has no \"%.80s\" there, or "
                         "that member is misspelt; " MACHINE_FILE_KINDS,
                         reading->import.file, member);
    json_object_foreach(reading->unused, member, parts) {
        import_warn(&reading->import, "\"%.80s\" of %s is not modelled", member, import_names(parts).text);
    }
    return true;
}

bool assignments_from_champsim(struct assignments *list, const struct machine_text *file, json_t *root,
                               struct error *error) {
    if (json_is_array(root))
        return error_set(error, "%s: this is a list; give each of its configurations a file of its own", file->name);
    if (json_object_get(root, "stats"))
        return error_set(error,
                         "%s: this is a result, not a ChampSim configuration; `strata config` prints a machine file",
                         file->name);
    struct reading reading = {.folder = file->folder,
                              .root = root,
                              .core_defaults = json_copy(root),
                              .named = json_object(),
                              .reached = json_object(),
                              .unused = json_object()};
    bool done = import_start(&reading.import, list, file, "champsim", error);
    if (done)
        map_machine(&reading);
    done = done && report_unused(&reading) && !reading.import.failed;
    json_decref(reading.core_defaults);
    json_decref(reading.named);
    json_decref(reading.reached);
    json_decref(reading.unused);
    return done;
}
