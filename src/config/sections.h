/* The sections of a machine file, each tied to its table and to the struct that it fills. */
#pragma once

#include "config/plan.h"

/* A key that chooses a policy, whose own settings are then KEY.NAME. */
struct policy_key {
    const char *name;
    size_t offset; /* of its struct policy_choice */
    enum strata_policy_kind kind;
    const struct strata_policy *const *registry;
    const char *initial, *meaning;
};

struct section {
    const char *name;
    const struct param *params;
    const struct policy_key *policies; /* ends with a null name */
    void *values;
    bool per_core;
};

enum { MAX_SECTIONS = 11 + MAX_CACHES };

struct sections {
    struct section items[MAX_SECTIONS];
    size_t count;
};

/* The first is [machine]. As with strchr, the values may be written only if the caller's plan may. */
struct sections sections_of(const struct machine_plan *plan, const struct tile_plan *tile);
/* The policy key that `name` is, or starts with; NULL if there is none. It hides any row of the same name. */
const struct policy_key *section_policy_key(const struct section *section, const char *name);
/* Whether a cache cannot have this name. */
bool section_name_is_taken(const char *name);

static inline struct policy_choice *section_choice(const struct section *section, const struct policy_key *key) {
    return (struct policy_choice *)(void *)((char *)section->values + key->offset);
}
