/* What the front end gives the back end: micro-ops in program order, and the bundles in which fetch takes them. */
#pragma once

#include "cpu/uop_tally.h"

enum { UOP_SOURCES = 3, UOP_DESTINATIONS = 2 };

/* Micro-ops name the trace's registers, and these after them. */
enum {
    NO_SOURCE = 0, /* never written, so always ready */
    /* These carry values between the micro-ops of one instruction. */
    FIRST_TEMPORARY = REGISTER_COUNT,
    TEMPORARY_COUNT = 22,
    /* Fences and atomics write it, and loads and stores wait for it. */
    BARRIER_REGISTER = FIRST_TEMPORARY + TEMPORARY_COUNT,
    NO_DESTINATION, /* never read */
    UOP_REGISTER_COUNT,
};

enum uop_kind {
    UOP_COMPUTE,
    UOP_LOAD,
    UOP_STORE,    /* goes through the store queue */
    UOP_WRITE,    /* writes the cache when it issues, and waits for the answer: an atomic, or a blocking core's store */
    UOP_PREFETCH, /* by software */
};

enum uop_mark {
    UOP_HOLDS_DISPATCH = 1 << 0, /* nothing more is dispatched until it has its result */
    UOP_KEEPS_ORDER = 1 << 1,    /* nothing after it issues before it */
    UOP_SERIALIZES = 1 << 2,     /* it is a fence, an atomic, a control register access or a system call */
    UOP_DISPATCH_MARKS = UOP_HOLDS_DISPATCH | UOP_KEEPS_ORDER | UOP_SERIALIZES,
    UOP_KEEPS_PORT = 1 << 5, /* for more than a cycle */
    UOP_COPIES = 1 << 3,     /* its result is its first source */
    UOP_TAKEN = 1 << 4,
};

/* Entries that are taken at dispatch and given back at commit. They share a word so that one addition sums them all. */
enum pool { POOL_ROB, POOL_INT, POOL_FP, POOL_LOAD, POOL_COUNT };
union pools {
    uint16_t counts[POOL_COUNT];
    uint64_t word;
};

struct uop {
    _Alignas(16) uint64_t pc;
    /* Of its access. In the code cache, it is the place of that address among its block's. */
    uint64_t address;
    union pools takes;
    uint16_t sources[UOP_SOURCES];
    uint16_t store_data; /* a source that a store need not wait for; a load that it supplies does */
    uint16_t destinations[UOP_DESTINATIONS];
    uint16_t latency; /* from its issue, or from a load's data, to its result */
    uint16_t size;    /* of its access; at least 1 */
    uint16_t form;    /* a hash that is equal for micro-ops that compute the same function of their sources */
    uint8_t kind;     /* enum uop_kind */
    uint8_t demand;   /* its row in the port table */
    /* 1, or 0 if it is fused with the next. A slot is a place in each stage's width, and a ROB entry. */
    uint8_t slots;
    uint8_t tally; /* enum uop_tally */
    uint8_t op;    /* enum op_class of its instruction */
    uint8_t marks; /* enum uop_mark */
};
_Static_assert(sizeof(struct uop) == 48, "the front end copies one for each micro-op that runs");

/* How many of the numbers from `first` to `end` come before a ring with that mask wraps. */
static inline uint64_t side_by_side(uint64_t first, uint64_t end, uint64_t mask) {
    return min_u64(end, (first | mask) + 1) - first;
}

enum bundle_mark {
    /* What fetch does before it takes the bundle. */
    BUNDLE_STARTS_CYCLE = 1 << 0,
    BUNDLE_READS_LINE = 1 << 1,
    BUNDLE_FOLLOWS_MISPREDICTION = 1 << 2,
    BUNDLE_FOLLOWS_CALL = 1 << 11, /* or a return, on a core that has a penalty for them */
    BUNDLE_DECODED = 1 << 3, /* it comes from the decoded-instruction cache, without the instruction cache's latency */
    /* What dispatch waits for before it takes the bundle. */
    BUNDLE_AWAITS_COMMITS = 1 << 4,
    BUNDLE_AWAITS_STORES = 1 << 5,
    BUNDLE_IS_MARKER = 1 << 6,
    BUNDLE_DISPATCH_MARKS = BUNDLE_AWAITS_COMMITS | BUNDLE_AWAITS_STORES | BUNDLE_IS_MARKER,
    /* What fetch waits for afterwards. */
    BUNDLE_AWAITS_DECODE = 1 << 7, /* decode repairs the prediction of its last micro-op */
    BUNDLE_AWAITS_RESULT = 1 << 8, /* of its last micro-op */
    BUNDLE_REDIRECTS = BUNDLE_AWAITS_DECODE | BUNDLE_AWAITS_RESULT,
    BUNDLE_IS_APART = 1 << 10,   /* it could not join the bundle before, though nothing else marks it */
    BUNDLE_LEAVES_LINE = 1 << 9, /* its branch is mispredicted, and the right path starts in another line */
};

/* Consecutive micro-ops that are fetched in one cycle and from one place, perhaps none; or a marker. */
struct bundle {
    uint64_t end; /* the number of the first micro-op after it */
    union {
        struct {
            uint64_t address;    /* in the line that it reads */
            uint64_t wrong_path; /* where fetch goes after its mispredicted branch; 0 if that is unknown */
        };
        struct marker marker;
    };
    uint16_t slots;
    uint16_t marks; /* enum bundle_mark */
    uint16_t decoded_hits, decoded_misses;
};
