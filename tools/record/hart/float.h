/* The F and D extensions. The interpreter lets the host do an operation when it rounds to nearest and its result is an
 * ordinary number: every IEEE host then gives the same bits, and the only flag it can raise is inexact, which gathers
 * in the host's own status register. Everything else comes here, and is done in integers. */
#pragma once

#include "record/hart/hart.h"
#include "record/hart/softfloat.h"

#define NAN_BOX UINT64_C(0xffffffff00000000)

/* False if the instruction is illegal, because its rounding mode is. */
bool float_execute(struct hart *hart, const struct op *op);

/* Clears the host's inexact flag. Call it before a hart runs, whenever other code has run since. */
void float_forget_host_flag(void);
/* Moves the host's inexact flag into the hart's flags. Call it before they are read, or other code runs. */
void float_collect_host_flag(struct hart *hart);

static ALWAYS_INLINE enum rounding float_rounding(const struct hart *hart, const struct op *op) {
    enum rounding rounding = (uint32_t)op->immediate >> 12 & 7;
    return rounding == ROUND_DYNAMIC ? hart->rounding : rounding;
}

static ALWAYS_INLINE unsigned float_rs3(const struct op *op) {
    return RV_F0 + ((uint32_t)op->immediate >> 27);
}
