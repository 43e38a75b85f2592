/* AArch64. Capstone 4 often has an operand's direction wrong, so directions come from the mnemonic: destinations stand
 * first, and the rest are sources. */
#include "record/qemu/capstone/architecture.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* x1 to x30 keep their numbers. Register 0 means none, so x0 is moved. */
enum { FRAME_POINTER = 29, LINK = 30, SP = 31, V0 = 32, V31 = 63, FLAGS = 64, X0 = 65 };

static uint8_t general_register(unsigned index, uint8_t meaning_of_31) {
    return index == 31 ? meaning_of_31 : index ? index : X0;
}

static uint8_t register_number(const char *name) {
    if (isdigit((unsigned char)name[1])) {
        unsigned index = (unsigned)strtoul(name + 1, NULL, 10);
        return name[0] == 'x' || name[0] == 'w' ? general_register(index, 0)
               : strchr("bhsdqv", name[0])      ? V0 + index
                                                : 0;
    }
    return strstr(name, "sp") ? SP : strcmp(name, "lr") == 0 ? LINK : strcmp(name, "fp") == 0 ? FRAME_POINTER : 0;
}

static const struct mnemonic_rule classes[] = {
    {"svc hvc smc brk hlt udf", OP_SYSCALL},
    {"dmb dsb isb", OP_FENCE},
    {"mrs msr", OP_CSR},
    {"st?(l)x[rp]*", OP_ATOMIC},
    {"ld* st* prf*", OP_MOVE},
    {"mul m@(add|sub|neg) [su]m@(add|sub|neg)l [su]mul[hl] crc32*", OP_MULTIPLY},
    {"[su]div", OP_DIVIDE},
    {"f?(n)m@(add|sub) fml[as] fr@(ecp|sqrt)s", OP_FP_MULTIPLY_ADD},
    {"f?(n)mul* fr@(ecp|sqrt)[ex]", OP_FP_MULTIPLY},
    {"fdiv", OP_FP_DIVIDE},
    {"fsqrt", OP_FP_SQRT},
    {"fmov fabs fneg fcsel", OP_FP_MISC},
    {"f* [su]cvtf", OP_FP_ADD},
    {NULL, OP_ALU},
};

static const struct mnemonic_rule branches[] = {
    {"b b.al b.nv", BRANCH_JUMP},
    {"b.* [ct]b?(n)z", BRANCH_CONDITIONAL},
    {"bl", BRANCH_CALL},
    {"blr*", BRANCH_INDIRECT_CALL},
    {"br bra[ab]*", BRANCH_INDIRECT_JUMP},
    {"ret*", BRANCH_RETURN},
    {NULL, BRANCH_NONE},
};

enum direction { WRITES_NONE, WRITES_FIRST, UPDATES_FIRST, WRITES_BEFORE_ADDRESS };

static const struct mnemonic_rule directions[] = {
    {"st?(l)x[rp]*", WRITES_FIRST},
    {"st* cmp cmn tst ccm[pn] f?(c)cmp?(e) [ct]b?(n)z br bra[ab]* blr* ret* msr dc ic at sys tlbi prf*", WRITES_NONE},
    {"ld*", WRITES_BEFORE_ADDRESS},
    {"movk bfi bfxil bfm bfc ins *ml[as] *ml[as]l?(2) bsl bit bif tbx sli sri *sra [su]aba* [su]adalp [su]dot aes[de] "
     "sha1[cmp] sha*su? sha256h* *n2",
     UPDATES_FIRST},
    {NULL, WRITES_FIRST},
};

enum { READS_FLAGS = 1, WRITES_FLAGS = 2 };

static const struct mnemonic_rule flag_uses[] = {
    {"ccm[pn] fccmp* adcs sbcs ngcs", READS_FLAGS | WRITES_FLAGS},
    {"cmp cmn tst fcmp?(e) adds subs ands bics negs", WRITES_FLAGS},
    {"b.* cs@(el|et|etm|inc|inv|neg) cin[cv] cneg fcsel adc sbc ngc", READS_FLAGS},
    {NULL, 0},
};

/* The atomics of Armv8.1 and the acquiring load of Armv8.3. */
static bool decode_by_hand(struct instruction *record) {
    uint32_t word = record->encoding;
    bool loads_only = (word & 0x3ffffc00) == 0x38bfc000, operates = (word & 0x3f200c00) == 0x38200000;
    bool compares_pair = (word & 0xbfa07c00) == 0x08207c00, compares = (word & 0x3fa07c00) == 0x08a07c00;
    if (!operates && !compares && !compares_pair)
        return false;
    unsigned rs = word >> 16 & 31, rt = word & 31;
    record->op = loads_only ? OP_MOVE : OP_ATOMIC;
    add_source(record, general_register(word >> 5 & 31, SP));
    record->address_source_count = 1;
    for (unsigned second = 0; second <= compares_pair; second++) {
        add_source(record, general_register(rs | second, 0));
        add_source(record, operates ? 0 : general_register(rt | second, 0));
        add_destination(record, general_register((operates ? rt : rs) | second, 0));
    }
    return true;
}

static const cs_arm64_op *memory_operand(const cs_arm64 *arm) {
    for (const cs_arm64_op *operand = arm->operands; operand < arm->operands + arm->op_count; operand++)
        if (operand->type == ARM64_OP_MEM)
            return operand;
    return NULL;
}

static void add_named_registers(struct disassembler *disassembler, const cs_arm64 *arm, const cs_arm64_op *memory,
                                enum direction direction, struct instruction *record) {
    for (const cs_arm64_op *operand = arm->operands; operand < arm->operands + arm->op_count; operand++) {
        if (operand->type != ARM64_OP_REG)
            continue;
        uint8_t number = disassembler_register(disassembler, operand->reg);
        bool written = direction == WRITES_BEFORE_ADDRESS ? !memory || operand < memory
                                                          : direction != WRITES_NONE && operand == arm->operands;
        if (written)
            add_destination(record, number);
        if (!written || direction == UPDATES_FIRST || operand->vector_index >= 0)
            add_source(record, number);
    }
}

static enum op_class refine_class(enum op_class op, const struct instruction *record) {
    bool writes_vector = record->destinations[0] >= V0 && record->destinations[0] <= V31;
    bool reads_vector = record->sources[0] >= V0 && record->sources[0] <= V31;
    if (op == OP_FP_MISC && record->source_count && writes_vector != reads_vector)
        return OP_FP_ADD;
    return (op == OP_ALU || op == OP_MULTIPLY) && (writes_vector || reads_vector) ? OP_VECTOR : op;
}

static void set_branch(enum branch_kind kind, const cs_arm64 *arm, struct disassembly *result) {
    struct instruction *record = &result->record;
    record->branch = kind;
    if (kind == BRANCH_JUMP || kind == BRANCH_CONDITIONAL || kind == BRANCH_CALL)
        result->target = (uint64_t)arm->operands[arm->op_count - 1].imm;
    if (kind == BRANCH_CALL || kind == BRANCH_INDIRECT_CALL)
        add_destination(record, LINK);
    if (kind == BRANCH_RETURN && !record->source_count)
        add_source(record, LINK);
}

static void decode(struct disassembler *disassembler, const cs_insn *instruction, struct disassembly *result) {
    const cs_arm64 *arm = &instruction->detail->arm64;
    const cs_arm64_op *memory = memory_operand(arm);
    const char *mnemonic = instruction->mnemonic;
    struct instruction *record = &result->record;
    if (memory) {
        add_source(record, disassembler_register(disassembler, memory->mem.base));
        add_source(record, disassembler_register(disassembler, memory->mem.index));
        record->address_source_count = record->source_count;
    }
    add_named_registers(disassembler, arm, memory, disassembler_rule(disassembler, directions, mnemonic), record);
    if (memory && (arm->writeback || memory + 1 < arm->operands + arm->op_count))
        add_destination(record, disassembler_register(disassembler, memory->mem.base));
    unsigned flag_use = disassembler_rule(disassembler, flag_uses, mnemonic);
    add_source(record, flag_use & READS_FLAGS ? FLAGS : 0);
    add_destination(record, flag_use & WRITES_FLAGS ? FLAGS : 0);
    record->op = refine_class(disassembler_rule(disassembler, classes, mnemonic), record);
    /* The thread pointer is read for every thread-local variable, and no core drains for it. */
    if (record->op == OP_CSR && (record->encoding & 0xffffffe0) == 0xd53bd040)
        record->op = OP_ALU;
    add_destination(record, record->op == OP_SYSCALL ? X0 : 0);
    set_branch(disassembler_rule(disassembler, branches, mnemonic), arm, result);
}

const struct architecture architecture_aarch64 = {
    .arch = CS_ARCH_ARM64,
    .mode = CS_MODE_LITTLE_ENDIAN,
    .stack_pointer = SP,
    .flags_register = FLAGS,
    .first_fp_register = V0,
    .last_fp_register = V31,
    .register_number = register_number,
    .decode_by_hand = decode_by_hand,
    .decode = decode,
};
