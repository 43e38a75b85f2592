#include "trace/names.h"

const char *const op_class_names[OP_CLASS_COUNT] = {
    [OP_ALU] = "alu",
    [OP_MULTIPLY] = "multiply",
    [OP_DIVIDE] = "divide",
    [OP_FP_ADD] = "fp_add",
    [OP_FP_MULTIPLY] = "fp_multiply",
    [OP_FP_MULTIPLY_ADD] = "fp_multiply_add",
    [OP_FP_MISC] = "fp_misc",
    [OP_FP_DIVIDE] = "fp_divide",
    [OP_FP_SQRT] = "fp_sqrt",
    [OP_VECTOR] = "vector",
    [OP_MOVE] = "move",
    [OP_FENCE] = "fence",
    [OP_ATOMIC] = "atomic",
    [OP_CSR] = "csr",
    [OP_SYSCALL] = "syscall",
};

const char *const branch_kind_names[BRANCH_KIND_COUNT] = {
    [BRANCH_NONE] = "none",     [BRANCH_CONDITIONAL] = "conditional",
    [BRANCH_JUMP] = "jump",     [BRANCH_INDIRECT_JUMP] = "indirect_jump",
    [BRANCH_CALL] = "call",     [BRANCH_INDIRECT_CALL] = "indirect_call",
    [BRANCH_RETURN] = "return", [BRANCH_OTHER] = "other",
};

const char *const access_kind_names[ACCESS_KIND_COUNT] = {
    [ACCESS_LOAD] = "load",
    [ACCESS_STORE] = "store",
    [ACCESS_MODIFY] = "modify",
    [ACCESS_PREFETCH] = "prefetch",
    [ACCESS_MISC] = "misc",
    [ACCESS_CLEAN] = "clean",
    [ACCESS_INVALIDATE] = "invalidate",
};

const char *const trace_isa_names[ISA_COUNT] = {
    [ISA_UNKNOWN] = "unknown", [ISA_RV64] = "RV64",       [ISA_RV32] = "RV32",
    [ISA_X86_64] = "x86-64",   [ISA_AARCH64] = "AArch64",
};
