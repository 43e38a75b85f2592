/* An instruction as this core sees it: what can be worked out once, from the trace's static record and the settings. */
#pragma once

#include "trace/record.h"

enum { QUICK_SOURCES = 3, QUICK_DESTINATIONS = 2 };

/* How dispatch treats it. The first three are the quick shapes: few registers, at most one operand and a
 * pipelined unit. */
enum shape {
    SHAPE_COMPUTE,
    SHAPE_LOAD,
    SHAPE_STORE,
    SHAPE_GENERAL,
    SHAPE_SERIAL, /* waits until all before it has committed */
};

enum mark {
    /* What fetch must do for it, beyond giving it a slot. */
    MARK_NEW_GROUP = 1 << 0, /* it starts a fetch cycle */
    MARK_NEEDS_LINE = 1 << 1,
    MARK_STRADDLES = 1 << 2, /* its end lies in the next fetch block */
    MARK_NEEDS_NEXT_LINE = 1 << 3,
    MARK_FIXED_AT_DECODE = 1 << 4,
    MARK_HOLDS_FETCH = 1 << 5,   /* until it completes */
    MARK_FALLS_THROUGH = 1 << 6, /* the wrong path after it is the next instruction */
    MARKS_FOR_FETCH = 0xff,
    /* What the reader must do. */
    MARK_ENTERS_WINDOW = 1 << 8, /* it may lie in another fetch block, line or decoded window than the one before */
    MARK_NEW_REGISTERS = 1 << 9,
    MARK_LISTS_OPERANDS = 1 << 10,
    /* What happened to it. */
    MARK_MISPREDICTED = 1 << 11,
    MARK_LEAVES_LINE = 1 << 12, /* mispredicted, and the right path starts in another line */
    MARK_MISSED_TLB = 1 << 13,
    MARK_HELD_BACK = 1 << 14, /* from dispatch, by the cause in `front` */
    MARK_FOLLOWS = 1 << 15,   /* it was parked as a follower */
};

/* The part of an instruction's entry that starts as a copy from its uop. */
struct notes {
    uint16_t marks;
    uint8_t front; /* enum stall: what an empty ROB that waits for it is charged to */
    uint8_t back;  /* enum stall: what its own wait is charged to */
    uint8_t shape, branch, operand_count, op;
};

/* What it adds to the statistics. One addition sums all the fields, for up to TALLY_SPAN instructions. */
union tally {
    struct {
        uint64_t counted : 12, loads : 12, stores : 12, branches : 12, conditional : 12;
    };
    uint64_t word;
};
enum { TALLY_SPAN = 4095 / MAX_OPERANDS };

/* Entries that are taken at dispatch and given back at commit. One addition sums all the pools. */
enum pool_kind { POOL_ROB, POOL_INT, POOL_FP, POOL_LOAD, POOL_COUNT };
union pools {
    uint16_t counts[POOL_COUNT];
    uint64_t word;
};

struct uop {
    _Alignas(64) uint64_t pc;
    uint64_t needs; /* of its issue cycle: see units.h */
    union tally tally;
    union pools takes;
    struct notes notes;
    uint16_t latency; /* from its issue, or from its loads' data, to its result */
    uint16_t size;    /* of its first operand */
    uint8_t sources[MAX_SOURCES];
    uint8_t address_sources; /* how many of them its issue waits for; the rest join after its load */
    uint8_t destinations[MAX_DESTINATIONS];
    uint8_t updated_base; /* a destination that is only the stepped address, and so does not wait for the load */
    uint8_t length, stated_length; /* the trace's is 0 if unknown */
    uint8_t store_entries;
};
_Static_assert(sizeof(struct uop) == 64, "one host cache line");

static inline bool uop_loads(const struct uop *uop) {
    return uop->takes.counts[POOL_LOAD];
}

struct memory_operand {
    uint64_t address;
    struct operand operand;
};
