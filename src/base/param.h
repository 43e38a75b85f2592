/* Settings as tables. One row of a params.def gives a field, its default, its limits and its help:
 *
 *     PARAM(ways, COUNT, "8", 1, 65536, "ways", "Lines in each set")
 *     PARAM(index, CHOICE, "plain", 0, 0, "plain|hashed", "How an address picks its set")
 *
 * `#define PARAM PARAM_FIELD` expands the rows to struct fields, and
 * `#define PARAM(...) PARAM_ROW(struct my_config, __VA_ARGS__)` to an array that ends with `{0}`. */
#pragma once

#include "base/error.h"

enum param_kind {
    PARAM_COUNT,
    PARAM_SIZE,      /* bytes */
    PARAM_TIME,      /* picoseconds */
    PARAM_FREQUENCY, /* hertz */
    PARAM_SWITCH,    /* 0 or 1, written on/off, true/false or yes/no */
    PARAM_CHOICE,    /* the position of a word in `unit`, which lists them as "a|b|c" */
    PARAM_TEXT,      /* checked by its user: a policy's name or path, a list, an address mapping */
};

enum { PARAM_TEXT_MAX = 1024 };

struct param {
    const char *name;
    size_t offset;
    enum param_kind kind;
    const char *initial; /* the default, as a user would write it */
    uint64_t min, max;
    const char *unit;
    const char *meaning;
};

#define PARAM_FIELD(name, kind, ...) PARAM_FIELD_##kind(name)
#define PARAM_FIELD_COUNT(name) uint64_t name;
#define PARAM_FIELD_SIZE PARAM_FIELD_COUNT
#define PARAM_FIELD_TIME PARAM_FIELD_COUNT
#define PARAM_FIELD_FREQUENCY PARAM_FIELD_COUNT
#define PARAM_FIELD_SWITCH PARAM_FIELD_COUNT
#define PARAM_FIELD_CHOICE PARAM_FIELD_COUNT
#define PARAM_FIELD_TEXT(name) char name[PARAM_TEXT_MAX];
#define PARAM_ROW(type, name, kind, ...) {#name, offsetof(type, name), PARAM_##kind, __VA_ARGS__},

struct param_text {
    char text[PARAM_TEXT_MAX];
};

/* Ignores letter case. NULL if the table has no such row. */
const struct param *param_find(const struct param *table, const char *name);
void param_set_defaults(const struct param *table, void *config);
/* `key` is the name to use in an error, such as "l2.mshrs"; the caller adds the position. */
bool param_set(const struct param *param, void *config, const char *key, const char *text, struct error *error);
/* The value as a user would write it; param_set reads it back. */
struct param_text param_format(const struct param *param, const void *config);
