/* The small language that probes are written in. Each step is one instruction of x86-64 and one of AArch64, so the
 * very same code can be timed on this computer and in the model. Every load reads 0, so that a probe's addresses can be
 * worked out with no memory. */
#pragma once

#include "trace/source.h"

/* Those before R_VALUE arrive as a function's arguments. The rest start with no known value. */
enum loop_register {
    R_BASE,
    R_SEED,
    R_SPARE,
    R_STRIDE,
    R_COUNT,
    R_FACTOR,
    R_VALUE,
    R_ADDRESS,
    R_OTHER,
    LOOP_REGISTERS
};
enum { LOOP_FP_REGISTERS = 8 }; /* all arrive as arguments */

enum step_kind {
    STEP_NOTHING,
    STEP_ZERO,
    STEP_MOVE,
    STEP_ADD,
    STEP_MULTIPLY,
    STEP_DIVIDE,      /* R_VALUE by `from`; R_SPARE must be 0, and is lost */
    STEP_SHIFT_RIGHT, /* `from` is the number of bits */
    STEP_LOAD,        /* from the sum of the registers `from` and `index` */
    STEP_STORE,       /* `from`, at the address in `to` */
    STEP_FP_MOVE,
    STEP_FP_ADD,
    STEP_FP_MULTIPLY,
    STEP_FP_MULTIPLY_ADD, /* adds the product of `to` and `from` to `index`, giving `to` */
    STEP_FP_DIVIDE,
    STEP_FP_SQRT,
    STEP_VECTOR_ADD,
    STEP_SYSTEM_CALL, /* number R_VALUE; only R_COUNT and R_FACTOR are sure to survive it */
    STEP_TEST,
    STEP_SKIP_IF_NEGATIVE, /* follows a STEP_TEST, and jumps over a STEP_NOTHING */
    STEP_COUNT_DOWN,
    STEP_REPEAT, /* follows a STEP_COUNT_DOWN, and goes back to the body's start unless R_COUNT has reached 0 */
    STEP_RETURN,
};

struct step {
    uint8_t kind, to, from, index;
};

enum { LOOP_MAX_STEPS = 2200, STEP_MAX_BYTES = 6, LOOP_LINE = 64 };

/* A function: a few steps that run once, a body that ends in STEP_REPEAT, and a STEP_RETURN. */
struct loop {
    struct step steps[LOOP_MAX_STEPS];
    unsigned length, body;
    uint64_t spare, stride, factor; /* the registers' first values; whoever runs the loop gives the base and the seed */
    uint64_t count;
};

struct machine_code {
    uint8_t bytes[LOOP_MAX_STEPS * STEP_MAX_BYTES];
    unsigned starts[LOOP_MAX_STEPS + 1]; /* of each step, and then the end */
};

void assemble_x86_64(const struct loop *loop, struct machine_code *code);
void assemble_aarch64(const struct loop *loop, struct machine_code *code);

static inline void assemble(enum trace_isa isa, const struct loop *loop, struct machine_code *code) {
    (isa == ISA_X86_64 ? assemble_x86_64 : assemble_aarch64)(loop, code);
}
