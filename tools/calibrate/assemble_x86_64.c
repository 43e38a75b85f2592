#include "calibrate/loop.h"

#include <string.h>

enum { RAX, RCX, RDX, RSI = 6, RDI, R8, R9, R10, R11 };

static const uint8_t registers[LOOP_REGISTERS] = {
    [R_BASE] = RDI,  [R_SEED] = RSI,  [R_SPARE] = RDX,   [R_STRIDE] = RCX, [R_COUNT] = R8,
    [R_FACTOR] = R9, [R_VALUE] = RAX, [R_ADDRESS] = R10, [R_OTHER] = R11};

struct encoding {
    unsigned length;
    uint8_t bytes[STEP_MAX_BYTES];
};
#define BYTES(...) ((struct encoding){sizeof((uint8_t[]){__VA_ARGS__}), {__VA_ARGS__}})

static uint8_t rex(unsigned reg, unsigned index, unsigned rm) {
    return 0x48 | reg >> 3 << 2 | index >> 3 << 1 | rm >> 3;
}

static uint8_t fields(unsigned mode, unsigned reg, unsigned rm) {
    return mode << 6 | (reg & 7) << 3 | (rm & 7);
}

static struct encoding integer(uint8_t opcode, unsigned reg, unsigned rm) {
    return BYTES(rex(reg, 0, rm), opcode, fields(3, reg, rm));
}

static struct encoding sse(uint8_t prefix, uint8_t opcode, struct step step) {
    return BYTES(prefix, 0x0f, opcode, fields(3, step.to, step.from));
}

/* `back` is the distance from the body's start to this step. */
static struct encoding encode(struct step step, unsigned back) {
    unsigned to = registers[step.to], index = registers[step.index];
    unsigned from = step.kind == STEP_SHIFT_RIGHT ? 0 : registers[step.from];
    uint32_t jump = -(back + 6);
    switch ((enum step_kind)step.kind) {
    case STEP_NOTHING: return BYTES(0x90);
    case STEP_ZERO: return integer(0x33, to, to);
    case STEP_MOVE: return integer(0x8b, to, from);
    case STEP_ADD: return integer(0x03, to, from);
    case STEP_MULTIPLY: return BYTES(rex(to, 0, from), 0x0f, 0xaf, fields(3, to, from));
    case STEP_DIVIDE: return integer(0xf7, 6, from);
    case STEP_SHIFT_RIGHT: return BYTES(rex(0, 0, to), 0xc1, fields(3, 5, to), step.from);
    case STEP_LOAD: return BYTES(rex(to, index, from), 0x8b, fields(0, to, 4), fields(0, index, from));
    case STEP_STORE: return BYTES(rex(from, 0, to), 0x89, fields(0, from, to));
    case STEP_FP_MOVE: return sse(0x66, 0x28, step);
    case STEP_FP_ADD: return sse(0xf2, 0x58, step);
    case STEP_FP_MULTIPLY: return sse(0xf2, 0x59, step);
    case STEP_FP_MULTIPLY_ADD: return BYTES(0xc4, 0xe2, 0xf9 ^ step.from << 3, 0xa9, fields(3, step.to, step.index));
    case STEP_FP_DIVIDE: return sse(0xf2, 0x5e, step);
    case STEP_FP_SQRT: return sse(0xf2, 0x51, step);
    case STEP_VECTOR_ADD: return sse(0x66, 0xfe, step);
    case STEP_SYSTEM_CALL: return BYTES(0x0f, 0x05);
    case STEP_TEST: return integer(0x85, to, to);
    case STEP_SKIP_IF_NEGATIVE: return BYTES(0x78, 1);
    case STEP_COUNT_DOWN: return integer(0xff, 1, registers[R_COUNT]);
    case STEP_REPEAT: return BYTES(0x0f, 0x85, jump, jump >> 8, jump >> 16, jump >> 24);
    case STEP_RETURN: break;
    }
    return BYTES(0xc3);
}

void assemble_x86_64(const struct loop *loop, struct machine_code *code) {
    code->starts[0] = 0;
    for (unsigned i = 0; i < loop->length; i++) {
        struct encoding encoding =
            encode(loop->steps[i], i > loop->body ? code->starts[i] - code->starts[loop->body] : 0);
        memcpy(code->bytes + code->starts[i], encoding.bytes, encoding.length);
        code->starts[i + 1] = code->starts[i] + encoding.length;
    }
}
