/* ChampSim's JSON configuration, as assignments on top of the preset `champsim`. Each member is removed from its part
 * as it is used, so whatever is left over is what is not modelled. An absent member has its generation's default. */
#pragma once

#include "config/import.h"

#include <strata/plugin.h>

enum { NUMBER_MAX = 1 << 30 };
#define ABSENT UINT64_MAX

/* ChampSim's tags. The last stands for its head too. */
enum generation { CHAMPSIM_2022_01, CHAMPSIM_2023_08, CHAMPSIM_2024_12, GENERATION_COUNT };

struct reading {
    struct import import;
    const char *folder; /* of the file */
    json_t *root;
    json_t *core_defaults; /* what stands at the top of the file and belongs to no other part */
    json_t *named;         /* the items of the file's lists of caches and walkers, by name */
    json_t *reached;       /* the names of those that some core uses */
    json_t *unused;        /* for each member that is not modelled, the parts that have it */
    enum generation generation;
    bool dram_in_nanoseconds; /* the caches took their present form some months before DRAM did */
    uint64_t cores, line;
    unsigned levels, private_levels; /* of caches; the split first level is one */
};

/* One of ChampSim's parts, and the section that it becomes. */
struct part {
    struct reading *reading;
    struct import_target target;
    json_t *members;
    char identity[96]; /* its full name in ChampSim, by which parts are shared */
};

/* Sets `generation` and `dram_in_nanoseconds`. */
void champsim_find_generation(struct reading *reading);

/* A copy of the members of `object`, which may be NULL. */
struct part part_of(struct reading *reading, json_t *object, const char *name, const char *section);
/* What `core` calls `name`, which may be described in the core, at the top of the file or in a list. */
struct part part_of_core(const struct part *core, const char *name, const char *section);
/* An item of the file's lists, or the LLC. */
struct part part_named(struct reading *reading, const char *name);
/* Notes the members that were not used. */
void part_close(struct part *part);
void part_note_unused(struct reading *reading, const char *member, const char *part);

void part_fail(const struct part *part, const char *member, const char *wanted);
double part_take_real(const struct part *part, const char *member, double absent);
uint64_t part_take(const struct part *part, const char *member, uint64_t absent);
/* A number, or a text such as "32kB". */
uint64_t part_take_size(const struct part *part, const char *member, uint64_t absent);
/* A member that is not modelled is no news while it has the stock file's value, with which the preset was validated. */
void part_pass_over(const struct part *part, const char *member, uint64_t stock);
/* Chooses the module in `member`: its folder if there is a checkout, and otherwise the policy that stands for it. */
void part_map_module(const struct part *part, const char *member, enum strata_policy_kind kind, const char *absent);
/* For a part that runs no modules. */
void part_require_module(const struct part *part, const char *member, const char *only);

/* Each reads one kind of part. */
struct part champsim_open_core(struct reading *reading, unsigned index);
void champsim_map_core(void *reading, unsigned index);
void champsim_map_hierarchy(struct reading *reading);
void champsim_map_private_caches(const struct part *core, unsigned index);
void champsim_map_shared_caches(struct reading *reading);
void champsim_map_translation(const struct part *core);
void champsim_map_virtual_memory(struct reading *reading, uint64_t page);
void champsim_map_dram(struct reading *reading);
