/* The front end: blocks of the trace in, micro-ops and bundles out. It has no clock. It decodes, predicts branches,
 * looks up the decoded-instruction cache and cuts the stream into what fetch can take in a cycle, and all of that
 * depends on the trace and the settings alone.
 *
 * Micro-ops and bundles are numbered in program order, and lie in two rings under those numbers. The back end only
 * reads them, and says when the front end may write another chunk. */
#pragma once

#include "cpu/frontend/branch/unit.h"
#include "cpu/frontend/code_cache.h"
#include "cpu/frontend/cursor.h"
#include "cpu/frontend/decoded_cache.h"

enum {
    /* Fetch cannot see the newest bundle, which may still grow. It is cut once it has this many micro-ops. */
    LONG_BUNDLE_UOPS = 128,
    /* A chunk is the steps that it takes to add so many micro-ops or so many bundles. */
    CHUNK_UOPS = 256,
    CHUNK_BUNDLES = 96,
    /* The most that one step of reading adds. */
    MAX_STEP_UOPS = MAX_BLOCK_UOPS,
    MAX_STEP_BUNDLES = MAX_BLOCK_UOPS + MAX_BLOCK_SEGMENTS + 2,
};

/* Where the stream of micro-ops has got to. */
struct stream {
    uint64_t uop_tail;    /* the number of the next micro-op */
    uint64_t bundle_tail; /* the first bundle that fetch cannot see: the newest, if that may still grow */
    uint64_t newest;
    uint64_t free_slots;  /* in the newest bundle's fetch cycle */
    uint64_t free_blocks; /* further blocks that this cycle may still enter */
    uint64_t address;     /* of the last segment */
    uint64_t line;        /* an address in the last line read; all ones if there is none */
    uint64_t jumped;      /* all ones after a taken branch */
    uint64_t string_pc;   /* of the last instruction, if that was a string move */
    uint64_t allowance;   /* the instructions that may still be read */
    uint32_t last_block;  /* in the code cache, if it did not branch and its successor's PC is not known */
    uint32_t next_marks;  /* for the next bundle; with any, the newest grows no more */
    uint32_t source;      /* BUNDLE_DECODED if the last segment came from the decoded-instruction cache, or 0 */
    bool ended;
};

struct frontend {
    struct stream stream;
    struct uop *uops;
    struct bundle *bundles;
    uint64_t uop_mask, bundle_mask;

    uint64_t fetch_width, decode_width, further_blocks;
    uint64_t block_mask, line_mask, window_mask; /* the offset in a fetch block, a line and a decoded window */
    uint16_t marks_after[BRANCH_KIND_COUNT];     /* of the bundle that follows a rightly predicted branch */
    bool predicts, has_team;
    struct decoded_cache decoded_cache;
    struct branch_unit *branch_unit;
    struct ahead *ahead;    /* NULL unless this is a mirror; see ahead.h */
    struct lesson *visited; /* where to list the next block as it was before it is read, for a mirror; or NULL */
    struct code_cache code;
    struct cursor cursor;
};

struct frontend_setup {
    struct component *core; /* owns its state */
    const struct core_config *config;
    const struct branch_config *branch;
    struct trace_source *source;
    uint64_t uop_places, bundle_places; /* powers of two */
    bool has_team;                      /* other cores run threads of the same program */
};

/* The first micro-op and the first bundle have the number of places in their ring. */
void frontend_init(struct frontend *frontend, const struct frontend_setup *setup);
/* Once the instruction cache's line is known. The settings and the table must outlive the front end. */
void frontend_start(struct frontend *frontend, const struct core_config *config, const struct port_table *ports,
                    uint64_t line_bytes);
void frontend_free(struct frontend *frontend);
void frontend_checkpoint(struct frontend *frontend, struct snapshot *snapshot);

/* Reads a chunk, or less if the allowance is spent or the trace ends. The rings must have room for it. */
bool frontend_read(struct frontend *frontend, struct error *error);

/* Takes the blocks that frontend_train has passed. */
struct block_taker {
    void (*take)(void *context, const struct block *blocks, size_t count, const uint64_t *addresses);
    void *context;
};

/* Passes exactly `*instructions`, which it counts down, or stops before a marker. The predictors, the code cache and
 * the decoded-instruction cache learn from them as from frontend_read, but no micro-op is made. */
bool frontend_train(struct frontend *frontend, uint64_t *instructions, struct block_taker taker, struct error *error);
/* Lets frontend_read go on to the first end of a block after so many more instructions. */
void frontend_allow(struct frontend *frontend, uint64_t instructions);

static inline const struct uop *frontend_uop(const struct frontend *frontend, uint64_t number) {
    return &frontend->uops[number & frontend->uop_mask];
}

static inline const struct bundle *frontend_bundle(const struct frontend *frontend, uint64_t number) {
    return &frontend->bundles[number & frontend->bundle_mask];
}
