/* Turning another simulator's configuration into assignments, on top of the preset that stands for that simulator. */
#pragma once

#include "base/units.h"
#include "config/assignments.h"

#include <jansson.h>

struct import {
    struct assignments *list;
    const char *file;
    char core_suffix[8]; /* ".3", or empty for what holds for all cores */
    size_t base_end;     /* the preset's assignments end here */
    struct error *error;
    bool failed;
};

/* A part as the file names it, and the section that it becomes. */
struct import_target {
    struct import *import;
    const char *name, *section;
};

/* Adds the preset's assignments. */
bool import_start(struct import *import, struct assignments *list, const struct machine_text *file, const char *preset,
                  struct error *error);
/* Only the first failure is reported. The work may go on, so that callers need not test each step. */
void import_fail(struct import *import, const char *format, ...) PRINTF_LIKE(2);
void import_warn(struct import *import, const char *format, ...) PRINTF_LIKE(2);

void import_text(struct import_target target, const char *key, const char *value);
void import_in(struct import_target target, const char *key, enum unit_kind unit, uint64_t value);
void import_count(struct import_target target, const char *key, uint64_t value);
void import_switch(struct import_target target, const char *key, bool on);
/* For a count that the preset has fitted to the simulator's defaults: it moves as far as `value` is from `usual`. */
void import_shifted(struct import_target target, const char *key, uint64_t value, uint64_t usual);

/* Calls `describe` for each core, and keeps of a later core only what differs from the first. */
void import_cores(struct import *import, unsigned cores, void (*describe)(void *context, unsigned core), void *context);

/* The keys of a JSON object, joined by commas and cut short if there are many. */
struct name_list {
    char text[400];
};
struct name_list import_names(json_t *names);

bool assignments_from_champsim(struct assignments *list, const struct machine_text *file, json_t *root,
                               struct error *error);
bool assignments_from_gem5_json(struct assignments *list, const struct machine_text *file, json_t *root,
                                struct error *error);
bool assignments_from_gem5_ini(struct assignments *list, const struct machine_text *file, struct error *error);
bool assignments_from_dramsim3(struct assignments *list, const struct machine_text *file, struct error *error);
