/* The interface of replacement policies, prefetchers and branch predictors, built in or loaded. A policy says how
 * much state it needs and its owner holds it, zeroed at first and free of pointers. A plugin may use globals too: each
 * cache or core has its own copy of them, but a checkpoint does not hold them. */
#ifndef STRATA_PLUGIN_H
#define STRATA_PLUGIN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { STRATA_PLUGIN_VERSION = 1, STRATA_MAX_SETTINGS = 16, STRATA_MAX_COUNTERS = 16 };

enum strata_policy_kind { STRATA_REPLACEMENT = 1, STRATA_PREFETCHER, STRATA_PREDICTOR };

/* The unit of a setting from 0 to 1 that users write as off or on. */
#define STRATA_SWITCH "switch"

struct strata_setting {
    const char *name;
    uint64_t initial, min, max;
    const char *unit, *meaning;
};

struct strata_counter {
    const char *name, *unit, *meaning;
};

/* One use of a policy. */
struct strata_context {
    const uint64_t *settings; /* in the order of the policy's table */
    uint64_t *counters;       /* likewise */
    void *state;
    void *set_state;  /* an array with an item for each set */
    void *line_state; /* an array indexed by set * ways + way */
    uint64_t *random; /* a seed that differs from owner to owner, for the policy to step */
    uint32_t sets, ways, line_bytes, page_bytes;
};

/* Accesses that a replacement policy or a prefetcher would do nothing with. A cache is faster for not showing them. */
enum strata_ignored {
    STRATA_IGNORES_HITS = 1,   /* a prefetcher still sees the first use of a prefetched line */
    STRATA_IGNORES_STORES = 2, /* a replacement policy: hits by stores and write-backs; a prefetcher: all stores */
    /* For a prefetcher: a hit by an instruction on the line that it last hit, or each such hit after the first. A cache
     * may still show some. */
    STRATA_IGNORES_REPEATS = 4,
    STRATA_IGNORES_LATER_REPEATS = 8,
};

/* What a policy needs from its owner. It is zeroed before `plan`. */
struct strata_sizes {
    size_t state, per_set, per_line; /* bytes of state; the last two are for replacement policies */
    uint32_t ignores;                /* enum strata_ignored */
    /* A prefetcher in a core's first-level data cache asks that `on_access` see and name virtual lines. Pages then look
     * 2 GiB long, and the cache translates. Anywhere else this has no effect. */
    bool virtual_lines;
};

struct strata_policy {
    uint32_t version; /* STRATA_PLUGIN_VERSION */
    uint32_t kind;    /* enum strata_policy_kind */
    const char *name, *summary;
    const struct strata_setting *settings; /* each table ends with a null name, and may be NULL */
    const struct strata_counter *counters;
    /* Sees only the settings and geometry. Returns NULL, or why they do not suit it and what would. A policy with no
     * state may leave it out. */
    const char *(*plan)(const struct strata_context *context, struct strata_sizes *sizes);
    void (*init)(const struct strata_context *context); /* may be NULL */
};

enum strata_cause { STRATA_FETCH, STRATA_LOAD, STRATA_STORE, STRATA_WALK, STRATA_PREFETCH, STRATA_WRITEBACK };

struct strata_access {
    uint64_t line; /* physical address / line_bytes */
    uint64_t pc;
    uint32_t set, way; /* the way is set for a hit, a fill and an eviction */
    uint8_t cause;     /* enum strata_cause */
    uint8_t core;
    bool hit;        /* in an exclusive cache's fill: the line hit there before it moved up */
    bool prefetched; /* a hit that is the first use of a prefetched line, or a fill by a prefetch */
    uint16_t offset; /* of the access within its line, for a prefetcher's `on_access` */
};

/* Only `victim` is required. It is asked when the set is full. */
struct strata_replacement {
    struct strata_policy policy;
    uint32_t (*victim)(const struct strata_context *context, const struct strata_access *access);
    void (*on_hit)(const struct strata_context *context, const struct strata_access *access);
    void (*on_fill)(const struct strata_context *context, const struct strata_access *access);
    void (*on_evict)(const struct strata_context *context, const struct strata_access *access);
};

enum { STRATA_MAX_PREFETCHES = 32 };

struct strata_prefetcher {
    struct strata_policy policy;
    /* Sees each read and store that reaches the cache. Returns how many lines it put in `lines`. */
    uint32_t (*on_access)(const struct strata_context *context, const struct strata_access *access,
                          uint64_t lines[STRATA_MAX_PREFETCHES]);
    void (*on_fill)(const struct strata_context *context, const struct strata_access *access); /* may be NULL */
};

enum strata_branch_kind {
    STRATA_CONDITIONAL = 1,
    STRATA_JUMP,
    STRATA_INDIRECT_JUMP,
    STRATA_CALL,
    STRATA_INDIRECT_CALL,
    STRATA_RETURN,
    STRATA_OTHER_BRANCH,
};

struct strata_branch {
    uint64_t pc, target;
    uint8_t kind; /* enum strata_branch_kind */
    bool taken;
};

/* Predicts directions. `update` sees every branch, right after any `predict` for it. */
struct strata_predictor {
    struct strata_policy policy;
    bool (*predict)(const struct strata_context *context, uint64_t pc);
    void (*update)(const struct strata_context *context, const struct strata_branch *branch);
};

#ifdef __cplusplus
#define STRATA_C_LINKAGE extern "C"
#else
#define STRATA_C_LINKAGE
#endif

/* The C library's rand has one state for the whole process, so each copy of a plugin gets one of its own. */
#define STRATA_OWN_RAND                                                                                                \
    static uint64_t strata_rand_state = 1;                                                                             \
    STRATA_C_LINKAGE __attribute__((weak, visibility("hidden"))) int strata_rand(void) __asm__("rand");                \
    STRATA_C_LINKAGE __attribute__((weak, visibility("hidden"))) void strata_srand(unsigned seed) __asm__("srand");    \
    int strata_rand(void) {                                                                                            \
        strata_rand_state = strata_rand_state * 6364136223846793005U + 1442695040888963407U;                           \
        return (int)(strata_rand_state >> 33);                                                                         \
    }                                                                                                                  \
    void strata_srand(unsigned seed) {                                                                                 \
        strata_rand_state = seed;                                                                                      \
    }

/* Ends a plugin's source: names the struct strata_replacement, strata_prefetcher or strata_predictor that it offers. */
#define STRATA_PLUGIN(definition)                                                                                      \
    STRATA_OWN_RAND                                                                                                    \
    STRATA_C_LINKAGE __attribute__((visibility("default"))) const struct strata_policy *const strata_plugin =          \
        &(definition).policy

#endif
