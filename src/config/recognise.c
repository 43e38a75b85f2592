/* Works out from its content which tool a file was written for, and hands it to that tool's reader or refuses it. */
#include "config/import.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

/* Each mark is how some line starts, whatever its blanks and letter case, or in JSON any text in quotes. */
struct signature {
    const char *what;
    const char *marks[2];
};

static const struct signature gem5_ini = {"gem5", {"type=Root"}};
static const struct signature dramsim3_files[] = {{"DRAMsim3", {"[dram_structure]"}},
                                                  {"DRAMsim3", {"[timing]", "tCK="}}};

static const struct signature unread[] = {
    {"a gem5 script, whose run writes the m5out/config.ini that strata reads", {"importm5"}},
    {"a gem5 script, whose run writes the m5out/config.ini that strata reads", {"fromm5"}},
    {"a gem5 script, whose run writes the m5out/config.ini that strata reads", {"fromgem5"}},
    {"gem5's statistics, beside which is the config.ini that strata reads", {"----------BeginSimulationStatistics"}},
    {"a part of gem5's config.ini, without its [root]", {"[system", "type="}},
    {"a Sniper configuration", {"[perf_model/"}},
    {"a Sniper configuration", {"[general]", "total_cores="}},
    {"a Sniper configuration", {"[general]", "enable_icache_modeling="}},
    {"a Sniper configuration", {"[general]", "inst_mode_"}},
    {"a Sniper configuration", {"[network]", "memory_model_1="}},
    {"a zsim configuration", {"sys={"}},
    {"a zsim configuration", {"sys:"}},
    {"a zsim configuration", {"process0={"}},
    {"a Ramulator configuration", {"speed=", "org="}},
    {"a Ramulator 2 configuration", {"MemorySystem:"}},
    {"a Ramulator 2 configuration", {"memory_system:"}},
    {"a Ramulator 2 script", {"importramulator"}},
    {"a DRAMSys configuration", {"\"memspec\""}},
    {"a DRAMSys configuration", {"\"mcconfig\""}},
    {"a DRAMSys configuration", {"\"addressmapping\""}},
    {"a DRAMSys configuration", {"\"simconfig\""}},
    {"a DRAMSys or DRAMPower memory specification", {"\"memtimingspec\""}},
    {"a DRAMSim2 device file", {"NUM_BANKS=", "tCK="}},
    {"a DRAMSim2 system file", {"TRANS_QUEUE_DEPTH="}},
    {"an NVMain configuration", {"MEM_CTL"}},
    {"a USIMM configuration", {"PROCESSOR_CLK_MULTIPLIER"}},
    {"a GPGPU-Sim configuration", {"-gpgpu_"}},
    {"a CACTI configuration", {"-size("}},
    {"a McPAT description", {"<componentid="}},
    {"a BookSim configuration", {"topology=", "routing_function="}},
    {"a Multi2Sim configuration", {"[CacheGeometry"}},
    {"a SimpleScalar configuration", {"-cache:dl1"}},
    {"a MacSim configuration", {"num_sim_cores"}},
    {"a Scarab configuration", {"--dcache_size"}},
    {"an SST script", {"importsst"}},
    {"a SCALE-Sim configuration", {"[architecture_presets]"}},
};

static bool starts_with(const char *line, const char *mark) {
    for (; *mark; line++, mark++) {
        line += strspn(line, " \t");
        if (tolower((unsigned char)*line) != tolower((unsigned char)*mark))
            return false;
    }
    return true;
}

static bool has_mark(const char *text, const char *mark, bool is_json) {
    if (is_json || *mark == '"')
        return is_json && *mark == '"' && strcasestr(text, mark);
    for (; *text; text += strcspn(text, "\r\n"), text += strspn(text, "\r\n"))
        if (starts_with(text, mark))
            return true;
    return false;
}

static bool matches(const struct machine_text *file, const struct signature *signature, bool is_json) {
    return has_mark(file->text, signature->marks[0], is_json) &&
           (!signature->marks[1] || has_mark(file->text, signature->marks[1], is_json));
}

/* What every file but gem5's must pass. */
static bool is_readable(const struct machine_text *file, bool is_json, struct error *error) {
    if (file->size > MACHINE_FILE_MAX)
        return error_set(error, "%s: it is over %d bytes, so it is not a machine file", file->name, MACHINE_FILE_MAX);
    for (size_t i = 0; i < COUNT_OF(unread); i++)
        if (matches(file, &unread[i], is_json))
            return error_set(error, "%s: this is %s; " MACHINE_FILE_KINDS, file->name, unread[i].what);
    return true;
}

static bool read_json(struct assignments *list, const struct machine_text *file, struct error *error) {
    json_error_t problem;
    json_t *root = json_loads(file->text, JSON_DECODE_INT_AS_REAL, &problem);
    const char *type = json_string_value(json_object_get(root, "type"));
    bool done;
    if (json_object_get(root, "cxx_class") || (type && strcmp(type, "Root") == 0))
        done = assignments_from_gem5_json(list, file, root, error);
    else if (!is_readable(file, true, error))
        done = false;
    else if (!root)
        done =
            error_set(error, "%s:%d:%d: %s; correct the JSON", file->name, problem.line, problem.column, problem.text);
    else
        done = assignments_from_champsim(list, file, root, error);
    json_decref(root);
    return done;
}

bool assignments_from_text(struct assignments *list, const struct machine_text *file, struct error *error) {
    const char *extension = strrchr(file->name, '.');
    if (file->text[strspn(file->text, " \t\r\n")] == '{' || (extension && strcasecmp(extension, ".json") == 0))
        return read_json(list, file, error);
    if (matches(file, &gem5_ini, false))
        return assignments_from_gem5_ini(list, file, error);
    for (size_t i = 0; i < COUNT_OF(dramsim3_files) && file->size <= MACHINE_FILE_MAX; i++)
        if (matches(file, &dramsim3_files[i], false))
            return assignments_from_dramsim3(list, file, error);
    return is_readable(file, false, error) && assignments_from_ini(list, file, error);
}
