#include "trace/native/upgrade.h"

#include "trace/aarch64.h"
#include "trace/registers.h"
#include "trace/riscv.h"
#include "trace/x86_64.h"

#include <string.h>

/* Only strata's own decoders gave classes to x86-64 and encodings to the others. */
static bool was_decoded(const struct trace_info *info) {
    return info->facts & (info->isa == ISA_X86_64 ? TRACE_HAS_CLASSES : TRACE_HAS_ENCODINGS);
}

void upgrade_info(struct trace_info *info) {
    if (info->isa != ISA_UNKNOWN && was_decoded(info))
        info->facts |= TRACE_HAS_ADDRESS_SOURCES;
}

/* The operands and the branch are as they were seen to happen. */
static void decode_aarch64_again(struct instruction *record) {
    uint64_t target;
    struct instruction decoded = aarch64_instruction(record->pc, record->encoding, &target);
    if (decoded.flags & INSTRUCTION_UNDECODED)
        return;
    decoded.branch = record->branch;
    decoded.operand_count = record->operand_count;
    memcpy(decoded.operands, record->operands, sizeof decoded.operands);
    *record = decoded;
}

static bool forms_address(const struct instruction *record, uint8_t number) {
    return lists_register(record->sources, record->address_source_count, number);
}

static bool reads(const struct instruction *record, uint8_t number) {
    return lists_register(record->sources, record->source_count, number);
}

static bool writes(const struct instruction *record, uint8_t number) {
    return lists_register(record->destinations, record->destination_count, number);
}

/* They were listed as reading the flags, for their direction. No other move was, and of the other instructions that
 * read the flags and write their own address register, as `adc rdi, [rdi]` does, none has a second source. */
static bool is_x86_string(const struct instruction *record) {
    uint8_t pointer = record->sources[0];
    return (pointer == X86_RSI || pointer == X86_RDI) && reads(record, X86_FLAGS) && writes(record, pointer) &&
           (record->op == OP_MOVE ||
            (record->length <= 3 && (reads(record, X86_RAX) || writes(record, X86_RSI + X86_RDI - pointer))));
}

static void mark_x86_string(struct instruction *record) {
    struct instruction old = *record;
    bool repeats = writes(record, X86_RCX);
    record->flags |= repeats ? INSTRUCTION_REPEATS : 0;
    record->source_count = old.address_source_count;
    memset(record->sources + record->source_count, 0, MAX_SOURCES - record->source_count);
    add_address_source(record, repeats ? X86_RCX : 0);
    for (unsigned i = 0; i < record->address_source_count; i++)
        mark_stepped(record, record->sources[i]);
    add_source(record, reads(&old, X86_RAX) ? X86_RAX : 0);
}

/* Without its bytes a copy cannot be told from `lea` or `movzx`, so none is marked. */
static void mark_x86(struct instruction *record) {
    if (is_x86_string(record)) {
        mark_x86_string(record);
    } else if (record->branch || record->op == OP_MOVE) {
        bool pushes = record->operand_count && access_stores(record->operands[record->operand_count - 1].kind);
        bool pops = record->destination_count > 1;
        if ((record->branch || pushes || pops) && (forms_address(record, X86_RSP) || record->length == 1))
            mark_stepped(record, X86_RSP);
    }
}

/* A store writes its address register only to step it. A load may also fill it, unless it loads vectors. */
static void mark_aarch64_without_encoding(const struct trace_info *info, struct instruction *record) {
    bool loads_vectors = false;
    for (unsigned i = 0; i < record->destination_count; i++)
        loads_vectors |=
            record->destinations[i] >= info->first_fp_register && record->destinations[i] <= info->last_fp_register;
    if (record->operand_count && (record->operands[0].kind == ACCESS_STORE || loads_vectors))
        for (unsigned i = 0; i < record->source_count; i++)
            if (record->sources[i] < info->first_fp_register)
                mark_stepped(record, record->sources[i]);
}

void upgrade_code(const struct trace_info *info, struct instruction *code, unsigned length) {
    struct instruction *record = code, *end = code + length;
    if (!(info->facts & TRACE_HAS_CLASSES) || (code->flags & INSTRUCTION_BARE))
        return;
    if (info->isa == ISA_RV64 || info->isa == ISA_RV32) {
        for (; record < end; record++)
            riscv_mark_copy(record);
    } else if (info->isa == ISA_X86_64) {
        for (; record < end; record++)
            if (record->address_source_count)
                mark_x86(record);
    } else if (info->isa == ISA_AARCH64) {
        for (; record < end; record++)
            if (was_decoded(info))
                decode_aarch64_again(record);
            else
                mark_aarch64_without_encoding(info, record);
    }
}
