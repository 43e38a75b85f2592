/* The config.ini and config.json that gem5 writes hold the same objects, each with every parameter. Both are brought to
 * one form: texts by parameter, by the object's path. Ticks are taken to be picoseconds, as they are by default. */
#pragma once

#include "config/config.h"
#include "config/import.h"

struct gem5 {
    struct import import;
    json_t *objects;
    json_t *used; /* the paths of the objects that were read */
    uint64_t line;
    struct gem5_core {
        const char *wired, *timed; /* they differ if a detailed CPU takes over after fast-forwarding */
    } cores[MACHINE_MAX_CORES];
    unsigned core_count, levels, private_levels;
};

/* An object that is absent has no parameters. */
struct object {
    struct gem5 *gem5;
    const char *path;
    json_t *parameters;
};

json_t *gem5_objects_from_json(json_t *root);

/* object_at notes that the object was read, and object_peek does not. */
struct object object_at(struct gem5 *gem5, const char *path);
struct object object_peek(struct gem5 *gem5, const char *path);
/* Takes the next word from a list of paths or of ports, and gives that object or the port's owner, unread. */
struct object object_next(struct gem5 *gem5, const char **list, bool ports);
/* The first object that a parameter names. */
struct object object_child(struct object object, const char *parameter);

bool object_has(struct object object, const char *parameter);
/* Empty if it is absent. */
const char *object_text(struct object object, const char *parameter);
bool object_is(struct object object, const char *parameter, const char *text);
/* Whether its type has this text in it. */
bool object_is_a(struct object object, const char *kind);
double object_real(struct object object, const char *parameter, double absent);
uint64_t object_number(struct object object, const char *parameter, uint64_t absent);
/* The same, but a parameter that is absent is an error. */
uint64_t object_needed(struct object object, const char *parameter);
/* Of its clock, in picoseconds. */
uint64_t object_period(struct object object);
struct import_target object_target(struct object object, const char *section);

/* Parameters that are settings under other names. One that is absent keeps the preset's value. */
struct renaming {
    const char *parameter, *key;
};
/* The rows end with a null parameter. */
void object_rename(struct object object, const char *section, const struct renaming *rows);

/* Each reads one kind of part. */
void gem5_map_core(void *gem5, unsigned index);
void gem5_map_prediction(struct object cpu);
void gem5_map_hierarchy(struct gem5 *gem5);
void gem5_map_private_caches(struct gem5 *gem5, unsigned index);
void gem5_map_shared_caches(struct gem5 *gem5);
void gem5_map_policies(struct object cache, const char *section);
void gem5_map_memory(struct gem5 *gem5);
