/* An instruction as this core sees it: what can be worked out once, from the trace's static record and the settings. */
#pragma once

#include "trace/record.h"

enum { QUICK_SOURCES = 4, QUICK_DESTINATIONS = 2 };

/* How dispatch treats it. The first three have few registers, at most one operand and a pipelined unit. */
enum shape {
    SHAPE_COMPUTE,
    SHAPE_LOAD,
    SHAPE_STORE,
    SHAPE_GENERAL,
    SHAPE_SERIAL, /* waits until all before it has committed */
    SHAPE_MARKER, /* not an instruction: `op` is its marker kind, `pc` its thread and its address its value */
};

/* What fetch must do for it, beyond giving it a slot. */
enum mark {
    MARK_NEW_GROUP = 1 << 0, /* it starts a fetch cycle */
    MARK_NEEDS_LINE = 1 << 1,
    MARK_STRADDLES = 1 << 2, /* its end lies in the next fetch block */
    MARK_NEEDS_NEXT_LINE = 1 << 3,
    MARK_FIXED_AT_DECODE = 1 << 4,
    MARK_HOLDS_FETCH = 1 << 5,   /* until it completes */
    MARK_FALLS_THROUGH = 1 << 6, /* the wrong path after it is the next instruction */
    MARK_NEW_REGISTERS = 1 << 7, /* for the reader, which clears it */
};

struct uop {
    uint64_t pc;
    uint64_t needs; /* of its issue cycle: see units.h */
    uint8_t sources[MAX_SOURCES];
    uint8_t address_sources; /* how many of them its issue waits for; the rest join after its load */
    uint8_t destinations[MAX_DESTINATIONS];
    uint8_t updated_base; /* a destination that is only the stepped address, and so does not wait for the load */
    uint8_t int_registers, fp_registers;
    uint16_t latency; /* from its issue, or from its loads' data, to its result */
    uint16_t size;    /* of its first operand */
    uint8_t shape, op, branch, length;
    uint8_t loads, stores, operand_count;
    uint8_t load_entries, store_entries;
    uint8_t marks;
    bool counted : 1;
    bool leaves_line : 1;   /* a mispredicted branch whose right path starts in another line */
    bool enters_window : 1; /* it may lie in another fetch block, line or decoded window than the one before it */
};
_Static_assert(sizeof(struct uop) == 48, "a queue entry is one host cache line");

/* A memory operand of an instruction that has the general shape. */
struct memory_operand {
    uint64_t address;
    struct operand operand;
};

struct core;

/* The block's uops, kept by its id if it has one. They last until the next call. */
struct uop *decode_block(struct core *core, const struct block *block);
/* Takes a physical register out of use for each architectural one that the uop is the first to name. */
void decode_note_registers(struct core *core, struct uop *uop);

struct uop_cache {
    struct uop *uops;
    size_t used;
    uint32_t *starts; /* by block id; 0 if absent */
    size_t id_capacity;
};

void uop_cache_free(struct uop_cache *cache);
