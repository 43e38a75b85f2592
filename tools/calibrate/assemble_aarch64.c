#include "calibrate/loop.h"

#include <string.h>

enum { ZERO_REGISTER = 31 };

/* R_VALUE is x8, where Linux looks for a system call's number. */
static uint32_t number_of(unsigned name) {
    return name < R_VALUE ? name : name - R_VALUE + 8;
}

static uint32_t three(uint32_t opcode, uint32_t d, uint32_t n, uint32_t m) {
    return opcode | m << 16 | n << 5 | d;
}

/* `back` is the number of steps from the body's start to this one. */
static uint32_t encode(struct step step, uint32_t back) {
    uint32_t to = number_of(step.to), from = number_of(step.from);
    switch ((enum step_kind)step.kind) {
    case STEP_NOTHING: return 0xd503201f;
    case STEP_ZERO: return 0xd2800000 | to;
    case STEP_MOVE: return three(0xaa000000, to, ZERO_REGISTER, from);
    case STEP_ADD: return three(0x8b000000, to, to, from);
    case STEP_MULTIPLY: return three(0x9b007c00, to, to, from);
    case STEP_DIVIDE: return three(0x9ac00800, number_of(R_VALUE), number_of(R_VALUE), from);
    case STEP_SHIFT_RIGHT: return three(0xd340fc00, to, to, step.from);
    case STEP_LOAD: return three(0xf8606800, to, from, number_of(step.index));
    case STEP_STORE: return three(0xf9000000, from, to, 0);
    case STEP_FP_MOVE: return three(0x4ea01c00, step.to, step.from, step.from);
    case STEP_FP_ADD: return three(0x1e602800, step.to, step.to, step.from);
    case STEP_FP_MULTIPLY: return three(0x1e600800, step.to, step.to, step.from);
    case STEP_FP_MULTIPLY_ADD: return three(0x1f400000 | step.index << 10, step.to, step.to, step.from);
    case STEP_FP_DIVIDE: return three(0x1e601800, step.to, step.to, step.from);
    case STEP_FP_SQRT: return three(0x1e61c000, step.to, step.from, 0);
    case STEP_VECTOR_ADD: return three(0x4ea08400, step.to, step.to, step.from);
    case STEP_SYSTEM_CALL: return 0xd4000001;
    case STEP_TEST: return three(0xea000000, ZERO_REGISTER, to, to);
    case STEP_SKIP_IF_NEGATIVE: return 0x54000044;
    case STEP_COUNT_DOWN: return three(0xf1000400, number_of(R_COUNT), number_of(R_COUNT), 0);
    case STEP_REPEAT: return 0x54000001 | (-back & 0x7ffff) << 5;
    case STEP_RETURN: break;
    }
    return 0xd65f03c0;
}

void assemble_aarch64(const struct loop *loop, struct machine_code *code) {
    code->starts[0] = 0;
    for (unsigned i = 0; i < loop->length; i++) {
        uint32_t word = encode(loop->steps[i], i - loop->body);
        memcpy(code->bytes + code->starts[i], &word, sizeof word);
        code->starts[i + 1] = code->starts[i] + sizeof word;
    }
}
