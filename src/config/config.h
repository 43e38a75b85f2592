/* A machine as the user describes it: a preset or a file, then overrides. Assignments are only collected until
 * machine_config_check, so their order does not matter, except that a later one for the same key wins. */
#pragma once

#include "base/embedded.h"
#include "base/param.h"

#include <stdio.h>

enum { MACHINE_MAX_CORES = 64 };

struct machine_config;

/* `name` is a preset, a machine file or another simulator's configuration; NULL is the default machine. */
struct machine_config *machine_config_load(const char *name, struct error *error);
/* The same, with overrides that are each KEY=VALUE. One that starts with MACHINE_CHAMPSIM_ROOT sets nothing, but names
 * the checkout whose modules are built and run. */
#define MACHINE_CHAMPSIM_ROOT "--champsim-root="
struct machine_config *machine_config_open(const char *name, const char *const *overrides, size_t count,
                                           struct error *error);
/* A machine from a file's content. `name` is used in messages, and to find what the file refers to. */
struct machine_config *machine_config_parse(const char *name, const char *text, size_t size, struct error *error);
/* The copy must be checked again. */
struct machine_config *machine_config_copy(const struct machine_config *config);
void machine_config_free(struct machine_config *config);

/* One override, such as ("l2.size", "1MiB"). Anything wrong with it is reported by the next check. */
void machine_config_set(struct machine_config *config, const char *key, const char *value);

/* Works out and validates the machine. What follows needs a checked configuration, which many threads may share. */
bool machine_config_check(struct machine_config *config, struct error *error);

/* The typed settings of every part (config/plan.h). */
const struct machine_plan *machine_config_plan(const struct machine_config *config);
/* The paths of the machine files and plugins that it was read from; NULL past the last. */
const char *machine_config_file(const struct machine_config *config, size_t index);
/* What loading found worth saying, such as a ChampSim setting that is not modelled. A run repeats these. */
const struct warnings *machine_config_warnings(const struct machine_config *config);
void machine_config_warn(struct machine_config *config, const char *message);

struct setting {
    char *key;  /* "l2.size", "core.3.rob", "l2.prefetcher.degree" */
    char *text; /* as a user would write it */
    enum param_kind kind;
    uint64_t number; /* in bytes, picoseconds or hertz where it has a unit; 0 for a choice or a text */
    bool is_file;    /* `text` is the path of a plugin, whose content affects results too */
};

/* A zeroed list is empty. */
struct settings {
    struct setting *items;
    size_t count, capacity;
};

/* Every effective key, in a fixed order. Equal lists mean equal machines. */
struct settings machine_config_settings(const struct machine_config *config);
/* Ignores letter case. NULL if absent. */
const struct setting *settings_find(const struct settings *settings, const char *key);
struct settings settings_copy(const struct settings *settings);
void settings_free(struct settings *settings);
/* Writes a machine file that gives the same machine. */
void settings_write(const struct settings *settings, FILE *stream);

/* The presets. A name ends in ".ini", and the text opens with a one-line comment that describes the machine. */
extern const struct embedded_file machine_presets[];
