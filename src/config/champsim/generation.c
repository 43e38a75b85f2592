/* A configuration does not say which ChampSim it is for, but its members show it. The newest mark decides, since each
 * generation still takes most of the older names. A file with no mark is for the newest. */
#include "config/champsim/part.h"

#include <math.h>
#include <string.h>

static const char *const tags[GENERATION_COUNT] = {"2022-01", "2023-08", "2024-12"};

enum place { CORE, CACHE, WALKER, DRAM, MEMORY };
/* The oldest first. OLD is either of the first two generations, and LATE is the last once DRAM had changed too. */
enum age { OLD, OF_2022, OF_2023, OF_2024, LATE, AGE_COUNT };

static const struct mark {
    enum age age;
    enum place place;
    const char *member;
} marks[] = {
    {OLD, DRAM, "turn_around_time"},
    {OLD, DRAM, "columns"},
    {OLD, DRAM, "rows"},
    {OLD, DRAM, "frequency"},
    {OF_2022, MEMORY, "size"},
    {OF_2022, CACHE, "max_read"},
    {OF_2022, CACHE, "max_write"},
    {OF_2022, WALKER, "ptw_mshr_size"},
    {OF_2022, CORE, "cache"},
    {OF_2023, MEMORY, "pte_page_size"},
    {OF_2023, CACHE, "max_tag_check"},
    {OF_2023, CACHE, "max_fill"},
    {OF_2023, CORE, "caches"},
    {OF_2024, CACHE, "size"},
    {OF_2024, CACHE, "log2_size"},
    {OF_2024, CACHE, "log2_sets"},
    {OF_2024, CACHE, "log2_ways"},
    {LATE, DRAM, "data_rate"},
    {LATE, DRAM, "rate"},
    {LATE, DRAM, "bankgroups"},
    {LATE, DRAM, "bank_rows"},
    {LATE, DRAM, "bank_columns"},
    {LATE, DRAM, "tRAS"},
    {LATE, DRAM, "refreshes_per_period"},
    {LATE, CORE, "register_file_size"},
    {LATE, MEMORY, "randomization"},
};

/* For each age, a member that shows it. */
struct evidence {
    const char *members[AGE_COUNT];
};

static void look_at(struct evidence *evidence, const json_t *object, enum place place) {
    for (const struct mark *mark = marks; mark < marks + COUNT_OF(marks); mark++)
        if (mark->place == place && !evidence->members[mark->age] && json_object_get(object, mark->member))
            evidence->members[mark->age] = mark->member;
}

static void look_at_core(struct evidence *evidence, const json_t *core) {
    static const char *const caches[] = {"L1I", "L1D", "L2C", "LLC", "ITLB", "DTLB", "STLB"};
    look_at(evidence, core, CORE);
    look_at(evidence, json_object_get(core, "PTW"), WALKER);
    for (size_t i = 0; i < COUNT_OF(caches); i++)
        look_at(evidence, json_object_get(core, caches[i]), CACHE);
}

static struct evidence gather(const struct reading *reading) {
    static const char *const timings[] = {"tCAS", "tRCD", "tRP"};
    struct evidence evidence = {0};
    const json_t *dram = json_object_get(reading->root, "physical_memory");
    const json_t *cores = json_object_get(reading->root, "ooo_cpu");
    look_at(&evidence, dram, DRAM);
    for (size_t i = 0; i < COUNT_OF(timings); i++)
        if (fmod(json_number_value(json_object_get(dram, timings[i])), 1) != 0)
            evidence.members[OLD] = timings[i];
    look_at_core(&evidence, reading->root);
    for (size_t i = 0; i < json_array_size(cores); i++)
        look_at_core(&evidence, json_array_get(cores, i));
    const char *name;
    json_t *listed;
    json_object_foreach(reading->named, name, listed) {
        look_at(&evidence, listed, CACHE);
    }
    look_at(&evidence, json_object_get(reading->root, "virtual_memory"), MEMORY);
    return evidence;
}

static void take_stated(struct reading *reading, const char *stated) {
    for (reading->generation = 0; reading->generation < CHAMPSIM_2024_12; reading->generation++)
        if (strcmp(stated, tags[reading->generation]) == 0)
            break;
    if (strcmp(stated, tags[reading->generation]) != 0)
        import_fail(&reading->import, "\"champsim_version\" is not 2022-01, 2023-08 or 2024-12; correct it");
    reading->dram_in_nanoseconds = reading->generation != CHAMPSIM_2024_12;
}

void champsim_find_generation(struct reading *reading) {
    const json_t *stated = json_object_get(reading->root, "champsim_version");
    if (stated) {
        take_stated(reading, json_is_string(stated) ? json_string_value(stated) : "");
        return;
    }
    struct evidence evidence = gather(reading);
    const char *const *found = evidence.members, *oldness = found[OLD] ? found[OLD] : found[OF_2022];
    reading->generation = CHAMPSIM_2024_12;
    if (found[LATE] || !oldness || (found[OF_2024] && !found[OLD]))
        return;
    reading->dram_in_nanoseconds = true;
    if (!found[OF_2024])
        reading->generation = found[OF_2022] && !found[OF_2023] ? CHAMPSIM_2022_01 : CHAMPSIM_2023_08;
    import_warn(&reading->import,
                "its \"%s\" shows that it is for an older ChampSim, so it has the defaults of %s, with DRAM timings in "
                "nanoseconds; \"champsim_version\" at the top of the file can name 2022-01, 2023-08 or 2024-12",
                reading->generation == CHAMPSIM_2022_01 ? found[OF_2022] : oldness, tags[reading->generation]);
}
