/* An RV64 hardware thread. The interpreter runs ordinary blocks and logs them; whoever drives it decides when a system
 * block runs, and what a trap means. */
#pragma once

#include "record/hart/code.h"

/* Numbered as in mcause. */
enum trap_cause {
    TRAP_FETCH = 1,
    TRAP_ILLEGAL = 2,
    TRAP_BREAKPOINT = 3,
    TRAP_LOAD = 5,
    TRAP_MISALIGNED_ATOMIC = 6,
    TRAP_STORE = 7,
    TRAP_CALL = 8,
};

struct trap {
    enum trap_cause cause;
    uint64_t value; /* the address, or an illegal instruction's encoding */
};

struct hart {
    uint64_t reg[RV_REGISTER_COUNT + 1]; /* singles are NaN-boxed; the last is REGISTER_DISCARD */
    uint64_t pc;
    uint64_t clock; /* virtual nanoseconds: one for each instruction, and any spent waiting */
    uint64_t retired;
    uint64_t reservation; /* the address that LR reserved; 0 if none */
    uint8_t float_flags, rounding;
    struct map *machine_registers; /* by CSR number; NULL under an operating system */
    struct trap trap;              /* after HART_TRAPPED, when `pc` is still that of the instruction */
};

/* A log takes LOG_INSTRUCTIONS, and the block that passes that count. */
enum { LOG_INSTRUCTIONS = 4096 };

struct hart_log {
    size_t block_count, address_count;
    struct block blocks[LOG_INSTRUCTIONS + 1];
    uint64_t addresses[LOG_INSTRUCTIONS + MAX_BLOCK_LENGTH + 1];
};

/* What the harts of one program share. */
struct hart_world {
    struct memory *memory;
    struct code_cache code;
    struct hart_log log;
};

enum hart_stop { HART_RAN, HART_AT_SYSTEM_BLOCK, HART_TRAPPED };

/* Runs whole blocks until they hold at least `budget` instructions, or one has written the watched address. */
enum hart_stop hart_run(struct hart *hart, struct hart_world *world, int64_t budget);
/* Runs the system block at the hart's pc. ECALL is logged, and then traps. */
enum hart_stop hart_run_system(struct hart *hart, struct hart_world *world, const struct code_block *block);

static inline enum hart_stop hart_trap(struct hart *hart, enum trap_cause cause, uint64_t value) {
    hart->trap = (struct trap){cause, value};
    return HART_TRAPPED;
}

enum { CSR_SATP = 0x180, CSR_MTVEC = 0x305, CSR_MEPC = 0x341, CSR_MCAUSE = 0x342, CSR_MTVAL = 0x343 };
