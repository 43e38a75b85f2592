/* What a trace is made of. Static facts live in `struct instruction`; a batch lists executed blocks, which point at
 * them, and the addresses that they touched. Where blocks and batches are cut carries no meaning: a consumer must give
 * the same result however the same records are cut. The enumerations are stored in traces, so add only at the end. */
#pragma once

#include "base/util.h"

/* The work an instruction does, apart from its memory operands. */
enum op_class {
    OP_ALU, /* also anything whose class the trace does not give */
    OP_MULTIPLY,
    OP_DIVIDE,
    OP_FP_ADD, /* add, compare, min and max, convert, moves between register files */
    OP_FP_MULTIPLY,
    OP_FP_MULTIPLY_ADD,
    OP_FP_MISC, /* sign injection, moves within the file */
    OP_FP_DIVIDE,
    OP_FP_SQRT,
    OP_VECTOR, /* packed integer work and shuffles */
    OP_MOVE,   /* only moves data to or from memory: a plain load, store or prefetch */
    OP_FENCE,
    OP_ATOMIC, /* read-modify-write, or store-conditional; a load-reserved is an OP_MOVE */
    OP_CSR,
    OP_SYSCALL,
    OP_CLASS_COUNT,
};

enum branch_kind {
    BRANCH_NONE,
    BRANCH_CONDITIONAL,
    BRANCH_JUMP,
    BRANCH_INDIRECT_JUMP,
    BRANCH_CALL,
    BRANCH_INDIRECT_CALL,
    BRANCH_RETURN,
    BRANCH_OTHER, /* changes the flow in a way that the trace does not name */
    BRANCH_KIND_COUNT,
};

enum access_kind {
    ACCESS_LOAD,
    ACCESS_STORE,
    ACCESS_MODIFY,     /* a load, then a store to the same address */
    ACCESS_PREFETCH,   /* by software; neither a load nor a store */
    ACCESS_MISC,       /* a read that trains no prefetcher; counts as a load */
    ACCESS_CLEAN,      /* write the line back if it is dirty; size 0 means the whole cache */
    ACCESS_INVALIDATE, /* drop the line; size 0 means the whole cache */
    ACCESS_KIND_COUNT,
};

enum {
    MAX_SOURCES = 7,
    MAX_DESTINATIONS = 5,
    MAX_OPERANDS = 8,
    MAX_INSTRUCTION_BYTES = 15,
    MAX_ACCESS_SIZE = 4095,
    MAX_BLOCK_LENGTH = 255,
    REGISTER_COUNT = 256, /* numbered by the trace; 0 is never used, so a zero register is left out */
};

struct operand {
    uint16_t size : 12; /* bytes; 0 if unknown */
    uint16_t kind : 4;  /* enum access_kind */
};

enum instruction_flags {
    /* Not an instruction: accesses with no fetch before them, those past an instruction's MAX_OPERANDS, or a further
     * part of a RISC-V vector instruction. Either all of a block's records are bare or none is. */
    INSTRUCTION_BARE = 1,
    INSTRUCTION_UNDECODED = 2, /* its class and registers could not be found */
    /* It copies its one source, whole, to its one destination in the same register file, so renaming could stand in
     * for it. A move that merges into the destination's old value is not one. */
    INSTRUCTION_COPIES = 4,
    /* One iteration of an x86 string instruction with a `rep` prefix. Each iteration has a record of its own, at the
     * same PC. One that finds its count at zero has no operands. */
    INSTRUCTION_REPEATS = 8,
    INSTRUCTION_SCALES = 16, /* an x86 address of it multiplies its index register */
};

/* Unused slots are zero and there is no padding, so two of these compare and hash as bytes. An instruction whose result
 * does not depend on its inputs, such as `xor eax, eax`, has no sources. */
struct instruction {
    uint64_t pc; /* 0 if unknown */
    union {
        uint8_t bytes[MAX_INSTRUCTION_BYTES + 1]; /* `length` of them, as in memory; all zero if unknown */
        uint32_t encoding;                        /* the first four, which are all that RISC-V and AArch64 have */
    };
    uint8_t length; /* bytes; 0 if unknown */
    uint8_t op;     /* enum op_class */
    uint8_t branch; /* enum branch_kind */
    uint8_t flags;  /* enum instruction_flags */
    uint8_t source_count, destination_count, operand_count;
    /* How many of the first sources form the addresses; the rest are data. A register that is both is listed in each
     * part. Without TRACE_HAS_ADDRESS_SOURCES, 0 means that the trace cannot tell them apart. */
    uint8_t address_source_count;
    uint8_t sources[MAX_SOURCES];
    uint8_t destinations[MAX_DESTINATIONS];
    /* Bit N is set if destinations[N] is only stepped, as the base of a post-indexed load or the stack pointer of a
     * push is. Its new value depends on the address sources alone, never on the data that is loaded or stored. */
    uint8_t stepped;
    uint8_t unused[3];
    struct operand operands[MAX_OPERANDS]; /* in the order they happen */
};
_Static_assert(sizeof(struct instruction) == 64, "no padding");

/* One execution of a run of instructions. Only the last can be a branch. */
struct block {
    const struct instruction *code;
    uint64_t target; /* where a taken branch went; otherwise 0 */
    /* Blocks of one source with the same non-zero id have the same records, so a consumer may keep what it worked out
     * for one. Ids are small and dense. 0 promises nothing. */
    uint32_t id;
    uint16_t address_count; /* the sum of the records' operand counts */
    uint8_t length;         /* 1 to MAX_BLOCK_LENGTH */
    bool taken;
};

enum marker_kind {
    MARKER_NONE,
    MARKER_END,          /* of the trace; every later batch is empty and carries it again */
    MARKER_REGION_BEGIN, /* the program's own region of interest; `value` is its number */
    MARKER_REGION_END,
    MARKER_SIGNAL,      /* this thread passes its `value`th synchronisation point, counted from 1 */
    MARKER_WAIT,        /* this thread cannot go on until `thread` has passed its `value`th */
    MARKER_KERNEL_COPY, /* the system call before it copied `value` bytes to or from the program */
    MARKER_POLL,        /* in the wait that follows, this thread keeps reading the address `value` */
    MARKER_KIND_COUNT,
};

struct marker {
    uint32_t kind; /* enum marker_kind */
    uint32_t thread;
    uint64_t value;
};

/* Consecutive records of one thread, perhaps none, and then perhaps a marker. All it points at belongs to the source
 * and lasts until the next call on that source. */
struct batch {
    const struct block *blocks;
    size_t block_count;
    const uint64_t *addresses; /* one for each operand, in order */
    const uint64_t *times;     /* beside each address, if the trace has TRACE_HAS_TIMES; otherwise NULL */
    size_t address_count;
    uint32_t thread; /* the file's own number of a core, or else numbered from 0 in order of appearance */
    struct marker marker;
};

static inline bool instruction_has_bytes(const struct instruction *record) {
    uint8_t any = 0;
    for (unsigned i = 0; i < MAX_INSTRUCTION_BYTES; i++)
        any |= record->bytes[i];
    return any;
}

static inline bool block_is_bare(const struct block *block) {
    return block->code->flags & INSTRUCTION_BARE;
}

static inline bool access_loads(enum access_kind kind) {
    return kind == ACCESS_LOAD || kind == ACCESS_MODIFY || kind == ACCESS_MISC;
}

static inline bool access_stores(enum access_kind kind) {
    return kind == ACCESS_STORE || kind == ACCESS_MODIFY;
}
