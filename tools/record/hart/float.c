#include "record/hart/float.h"

#include <fenv.h>

void float_forget_host_flag(void) {
    if (fetestexcept(FE_INEXACT))
        feclearexcept(FE_INEXACT);
}

void float_collect_host_flag(struct hart *hart) {
    if (!(hart->float_flags & FLAG_INEXACT) && fetestexcept(FE_INEXACT))
        hart->float_flags |= FLAG_INEXACT;
}

static uint64_t unbox(uint64_t bits, bool is_double) {
    if (is_double)
        return bits;
    return bits >= NAN_BOX ? (uint32_t)bits : soft_nan(soft_single);
}

#define BOTH(name) RV_##name##_S : case RV_##name##_D

static uint64_t compute(struct soft_context *context, const uint64_t *reg, const struct op *op, bool is_double) {
    uint64_t a = unbox(reg[op->rs1], is_double), b = unbox(reg[op->rs2], is_double);
    uint64_t c = unbox(reg[float_rs3(op)], is_double), sign = soft_sign(context->format), integer = reg[op->rs1];
    /* clang-format off */
    switch (op->opcode) {
    case BOTH(FADD): return soft_add(context, a, b);
    case BOTH(FSUB): return soft_add(context, a, b ^ sign);
    case BOTH(FMUL): return soft_multiply(context, a, b);
    case BOTH(FDIV): return soft_divide(context, a, b);
    case BOTH(FSQRT): return soft_square_root(context, a);
    case BOTH(FMADD): return soft_multiply_add(context, a, b, c);
    case BOTH(FMSUB): return soft_multiply_add(context, a, b, c ^ sign);
    case BOTH(FNMSUB): return soft_multiply_add(context, a ^ sign, b, c);
    case BOTH(FNMADD): return soft_multiply_add(context, a ^ sign, b, c ^ sign);
    case BOTH(FSGNJ): return (a & ~sign) | (b & sign);
    case BOTH(FSGNJN): return (a & ~sign) | (~b & sign);
    case BOTH(FSGNJX): return a ^ (b & sign);
    case BOTH(FMIN): return soft_extreme(context, a, b, false);
    case BOTH(FMAX): return soft_extreme(context, a, b, true);
    case BOTH(FEQ): return soft_compare(context, a, b, true) == SOFT_EQUAL;
    case BOTH(FLT): return soft_compare(context, a, b, false) == SOFT_LESS;
    case BOTH(FLE): return soft_compare(context, a, b, false) <= SOFT_EQUAL;
    case BOTH(FCLASS): return soft_classify(context->format, a);
    case BOTH(FCVT_W): return (int32_t)soft_to_integer(context, a, 32, true);
    case BOTH(FCVT_WU): return (int32_t)soft_to_integer(context, a, 32, false);
    case BOTH(FCVT_L): return soft_to_integer(context, a, 64, true);
    case BOTH(FCVT_LU): return soft_to_integer(context, a, 64, false);
    case RV_FCVT_S_W: case RV_FCVT_D_W: return soft_from_integer(context, (int32_t)integer, true);
    case RV_FCVT_S_WU: case RV_FCVT_D_WU: return soft_from_integer(context, (uint32_t)integer, false);
    case RV_FCVT_S_L: case RV_FCVT_D_L: return soft_from_integer(context, integer, true);
    case RV_FCVT_S_LU: case RV_FCVT_D_LU: return soft_from_integer(context, integer, false);
    case RV_FCVT_S_D: return soft_convert(context, soft_double, reg[op->rs1]);
    default: return soft_convert(context, soft_single, unbox(reg[op->rs1], false));
    }
    /* clang-format on */
}

bool float_execute(struct hart *hart, const struct op *op) {
    bool is_double = riscv_bits(op->immediate, 25, 25);
    struct soft_context context = {is_double ? soft_double : soft_single, float_rounding(hart, op), 0};
    /* Where the field is no rounding mode, it picks the operation and is at most 2. */
    if (context.rounding > ROUND_NEAREST_AWAY)
        return false;
    uint64_t result = compute(&context, hart->reg, op, is_double);
    hart->reg[op->rd] = op->rd >= RV_F0 && !is_double ? result | NAN_BOX : result;
    hart->float_flags |= context.flags;
    return true;
}
