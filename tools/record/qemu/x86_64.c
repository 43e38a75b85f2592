/* Zydis says what each instruction reads and writes, implied operands included. This adds what matters to timing: the
 * class, which registers are only stepped, and which dependences a processor ignores or cannot avoid. */
#include "record/qemu/x86_64.h"

#include "record/qemu/encodings.h"
#include "trace/registers.h"
#include "trace/x86_64.h"

#include <Zydis/Zydis.h>
#include <fnmatch.h>
#include <string.h>

/* A table of these ends with a null pattern. */
struct mnemonic_rule {
    const char *patterns; /* extended shell patterns, parted by spaces; "?(v)" stands for an optional v */
    unsigned value;
};

static const struct mnemonic_rule classes[] = {
    {"syscall sysenter int int[13o] ud[012] hlt", OP_SYSCALL},
    {"[lms]fence cpuid", OP_FENCE},
    {"rdtsc* rdpid rdpmc rdrand rdseed rd[fg]sbase wr[fg]sbase xgetbv ?(v)@(ld|st)mxcsr fldcw fnstcw", OP_CSR},
    {"?(i)mul mulx crc32", OP_MULTIPLY},
    {"?(i)div", OP_DIVIDE},
    {"vf?(n)m@(add|sub)*", OP_FP_MULTIPLY_ADD},
    {"?(v)mul[ps][sd] ?(v)dpp[sd] ?(v)r@(cp|sqrt)[ps]s f?(i)mul*", OP_FP_MULTIPLY},
    {"?(v)div[ps][sd] f?(i)div* fprem*", OP_FP_DIVIDE},
    {"?(v)sqrt[ps][sd] fsqrt fsin* fcos fp?(a)tan f2xm1 fyl2x* fscale", OP_FP_SQRT},
    {"?(v)?(h)@(add|sub)*[ps][sd] ?(v)@(min|max|round|cmp)[ps][sd] ?(v)?(u)comis[sd] ?(v)cvt* "
     "f?(i)@(add|sub|com)* fucom* frndint ftst",
     OP_FP_ADD},
    {"?(v)mov* push* pop popf* leave lods* stos* ?(v)lddqu v?(p)broadcast* v?(p)gather* ?(v)?(p)maskmov* prefetch* "
     "clflush* clwb ?(f)x@(save|rstor)* f?(i)ld f?(i)st?(t)?(p)",
     OP_MOVE},
    {"?(v)@(and|andn|or|xor)p[sd] f*", OP_FP_MISC},
    {NULL, OP_ALU},
};

enum habit {
    PLAIN,
    IGNORES_OPERANDS,
    CANCELS, /* with one register as both sources it gives a constant, and processors wait for neither */
    COPIES,  /* between two whole registers */
    CLEARS,  /* it writes a part of a vector register, but clears the rest */
};

static const struct mnemonic_rule habits[] = {
    {"nop endbr* rdssp* vzeroupper vzeroall", IGNORES_OPERANDS},
    {"xor sub ?(v)pxor ?(v)xorp[sd] ?(v)psub[bwdq] ?(v)pcmp@(eq|gt)[bwdq]", CANCELS},
    {"mov ?(v)mov[au]p[sd] ?(v)movdq[au]", COPIES},
    {"mov[dq] movq2dq cvt?(t)pd2@(dq|ps)", CLEARS},
    {NULL, PLAIN},
};

struct decoded {
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    const ZydisDecodedOperand *end; /* of the operands */
    enum habit habit;
};

static bool fits(const char *patterns, const char *mnemonic) {
    for (size_t length; *patterns; patterns += length + (patterns[length] == ' ')) {
        char pattern[64] = "";
        length = strcspn(patterns, " ");
        if (fnmatch(memcpy(pattern, patterns, min_u64(length, sizeof pattern - 1)), mnemonic, FNM_EXTMATCH) == 0)
            return true;
    }
    return false;
}

/* The value of the table's first rule that fits, or that of its last row. */
static unsigned look_up(struct x86_64_decoder *decoder, const struct mnemonic_rule *table, ZydisMnemonic mnemonic) {
    uint64_t *known = map_at(&decoder->rules, (uint64_t)mnemonic << 1 | (table == classes));
    if (!*known) {
        while (table->patterns && !fits(table->patterns, ZydisMnemonicGetString(mnemonic)))
            table++;
        *known = table->value + UINT64_C(1);
    }
    return (unsigned)(*known - 1);
}

/* 0 for the flags and the x87 stack, which are added apart, and for registers that are left out. */
static uint8_t number_of(ZydisRegister name) {
    static const uint8_t first_eight[] = {X86_RAX, X86_RCX, X86_RDX, X86_RBX, X86_RSP, X86_RBP, X86_RSI, X86_RDI};
    if (name >= ZYDIS_REGISTER_MM0 && name <= ZYDIS_REGISTER_MM7)
        return X86_MM0 + name - ZYDIS_REGISTER_MM0;
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
    if (whole >= ZYDIS_REGISTER_ZMM0 && whole <= ZYDIS_REGISTER_ZMM31)
        return X86_XMM0 + whole - ZYDIS_REGISTER_ZMM0;
    if (whole >= ZYDIS_REGISTER_R8 && whole <= ZYDIS_REGISTER_R15)
        return X86_R8 + whole - ZYDIS_REGISTER_R8;
    return whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_RDI ? first_eight[whole - ZYDIS_REGISTER_RAX] : 0;
}

static bool is_string(const struct decoded *decoded) {
    return decoded->instruction.meta.category == ZYDIS_CATEGORY_STRINGOP;
}

static bool repeats(const struct decoded *decoded) {
    return is_string(decoded) &&
           (decoded->instruction.attributes & (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE));
}

/* Returns whether the instruction touches memory. The registers of `lea` are plain sources. */
static bool add_address_sources(const struct decoded *decoded, struct instruction *record) {
    bool touches = false;
    for (const ZydisDecodedOperand *operand = decoded->operands; operand < decoded->end; operand++) {
        if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY)
            continue;
        touches |= operand->mem.type != ZYDIS_MEMOP_TYPE_AGEN;
        (touches ? add_address_source : add_source)(record, number_of(operand->mem.base));
        (touches ? add_address_source : add_source)(record, number_of(operand->mem.index));
        record->flags |= touches && operand->mem.scale > 1 ? INSTRUCTION_SCALES : 0;
    }
    if (repeats(decoded))
        add_address_source(record, X86_RCX);
    return touches;
}

/* The stack pointer of a push or its kin, and the pointers and the count of a string instruction. */
static bool is_stepped(const struct decoded *decoded, const ZydisDecodedOperand *operand) {
    uint8_t number = number_of(operand->reg.value);
    if (operand->visibility != ZYDIS_OPERAND_VISIBILITY_HIDDEN)
        return false;
    return is_string(decoded) ? number != X86_RAX
                              : number == X86_RSP && decoded->instruction.meta.category != ZYDIS_CATEGORY_SYSCALL;
}

/* Whether the old value of a register that it writes shows in the new one. */
static bool merges(const struct decoded *decoded, const ZydisDecodedOperand *operand) {
    if (operand->actions & ZYDIS_OPERAND_ACTION_CONDWRITE)
        return !is_string(decoded) || operand->size < 32;
    if (ZydisRegisterGetClass(operand->reg.value) != ZYDIS_REGCLASS_XMM)
        return operand->size < 32;
    bool loads_scalar = (decoded->instruction.mnemonic == ZYDIS_MNEMONIC_MOVSS ||
                         decoded->instruction.mnemonic == ZYDIS_MNEMONIC_MOVSD) &&
                        operand[1].type == ZYDIS_OPERAND_TYPE_MEMORY;
    return decoded->instruction.encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY && operand->size < 128 &&
           decoded->habit != CLEARS && !loads_scalar;
}

/* Whether its last two named operands are registers of at least 32 bits. */
static bool ends_with_whole_registers(const struct decoded *decoded) {
    const ZydisDecodedOperand *end = decoded->operands + decoded->instruction.operand_count_visible;
    return end - decoded->operands >= 2 && end[-1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
           end[-2].type == ZYDIS_OPERAND_TYPE_REGISTER && end[-1].size >= 32 && end[-2].size >= 32;
}

static bool cancels(const struct decoded *decoded) {
    const ZydisDecodedOperand *end = decoded->operands + decoded->instruction.operand_count_visible;
    return decoded->habit == CANCELS && ends_with_whole_registers(decoded) && end[-1].reg.value == end[-2].reg.value;
}

static void add_named_registers(const struct decoded *decoded, struct instruction *record) {
    bool has_sources = !cancels(decoded);
    for (const ZydisDecodedOperand *operand = decoded->operands; operand < decoded->end; operand++) {
        if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER || is_stepped(decoded, operand))
            continue;
        bool written = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
        bool restored = decoded->instruction.mnemonic == ZYDIS_MNEMONIC_LEAVE; /* rbp is only its address */
        if (has_sources && !restored &&
            ((operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ) || (written && merges(decoded, operand))))
            add_source(record, number_of(operand->reg.value));
        if (written)
            add_destination(record, number_of(operand->reg.value));
    }
}

static void add_stepped(struct instruction *record, uint8_t number) {
    unsigned before = record->destination_count;
    add_destination(record, number);
    if (record->destination_count > before) /* `pop rsp` loads it as well */
        mark_stepped(record, number);
}

static void add_stepped_registers(const struct decoded *decoded, struct instruction *record) {
    for (unsigned i = 0; is_string(decoded) && i < record->address_source_count; i++)
        add_stepped(record, record->sources[i]);
    for (const ZydisDecodedOperand *operand = decoded->operands; operand < decoded->end; operand++)
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER && is_stepped(decoded, operand))
            add_stepped(record, number_of(operand->reg.value));
}

/* Only the arithmetic flags count. Processors rename those apart, so one that leaves some alone waits for none. */
static void add_implied_registers(const struct decoded *decoded, struct instruction *record) {
    const ZydisDecodedInstruction *instruction = &decoded->instruction;
    const ZydisAccessedFlags *flags = instruction->cpu_flags;
    const uint32_t arithmetic =
        ZYDIS_CPUFLAG_CF | ZYDIS_CPUFLAG_PF | ZYDIS_CPUFLAG_AF | ZYDIS_CPUFLAG_ZF | ZYDIS_CPUFLAG_SF | ZYDIS_CPUFLAG_OF;
    if (instruction->mnemonic == ZYDIS_MNEMONIC_SYSCALL) {
        add_source(record, X86_RAX);
        add_destination(record, X86_RAX);
        return;
    }
    if (flags && (flags->tested & arithmetic) && !is_string(decoded))
        add_source(record, X86_FLAGS);
    if (flags && ((flags->modified | flags->set_0 | flags->set_1 | flags->undefined) & arithmetic))
        add_destination(record, X86_FLAGS);
    if (instruction->meta.category == ZYDIS_CATEGORY_X87_ALU || instruction->meta.category == ZYDIS_CATEGORY_FCMOV) {
        add_source(record, X86_X87);
        add_destination(record, X86_X87);
    }
}

/* Settles the classes that depend on the operands. */
static enum op_class refine_class(const struct decoded *decoded, enum op_class op, bool touches_memory,
                                  const struct instruction *record) {
    bool writes_vector = record->destinations[0] >= X86_XMM0, reads_vector = false;
    for (unsigned i = record->address_source_count; i < record->source_count; i++)
        reads_vector |= record->sources[i] >= X86_XMM0;
    if (op == OP_MOVE && !touches_memory)
        return writes_vector != reads_vector ? OP_FP_ADD : writes_vector ? OP_FP_MISC : OP_ALU;
    if (op == OP_FP_ADD && is_string(decoded)) /* cmpsd is the name of two instructions */
        return OP_ALU;
    return op == OP_ALU && (writes_vector || reads_vector) ? OP_VECTOR : op;
}

static enum branch_kind branch_of(const struct decoded *decoded, bool direct) {
    switch (decoded->instruction.meta.category) {
    case ZYDIS_CATEGORY_COND_BR: return direct ? BRANCH_CONDITIONAL : BRANCH_NONE;
    case ZYDIS_CATEGORY_UNCOND_BR: return direct ? BRANCH_JUMP : BRANCH_INDIRECT_JUMP;
    case ZYDIS_CATEGORY_CALL: return direct ? BRANCH_CALL : BRANCH_INDIRECT_CALL;
    case ZYDIS_CATEGORY_RET: return decoded->instruction.mnemonic == ZYDIS_MNEMONIC_RET ? BRANCH_RETURN : BRANCH_OTHER;
    default: return BRANCH_NONE;
    }
}

static void describe(struct x86_64_decoder *decoder, const struct decoded *decoded, struct disassembly *result) {
    const ZydisDecodedInstruction *instruction = &decoded->instruction;
    struct instruction *record = &result->record;
    bool touches_memory = add_address_sources(decoded, record);
    add_named_registers(decoded, record);
    add_stepped_registers(decoded, record);
    add_implied_registers(decoded, record);
    record->op = x86_64_synchronises(record->bytes, record->length)
                     ? OP_ATOMIC
                     : refine_class(decoded, look_up(decoder, classes, instruction->mnemonic), touches_memory, record);
    record->flags |= repeats(decoded) ? INSTRUCTION_REPEATS : 0;
    if (decoded->habit == COPIES && ends_with_whole_registers(decoded))
        mark_copy(record);
    if (record->op == OP_FP_MULTIPLY_ADD && touches_memory) /* QEMU 7.2 loads a whole vector for a scalar one */
        result->access_size = decoded->operands[instruction->operand_count_visible - 1].size / 8;
    bool direct = instruction->raw.imm[0].is_relative;
    record->branch = branch_of(decoded, direct);
    if (direct)
        result->target = record->pc + record->length + (uint64_t)instruction->raw.imm[0].value.s;
}

struct disassembly x86_64_disassemble(struct x86_64_decoder *decoder, uint64_t pc, const uint8_t *bytes,
                                      size_t length) {
    struct disassembly result = {.record = {.pc = pc, .length = length}};
    memcpy(result.record.bytes, bytes, min_u64(length, MAX_INSTRUCTION_BYTES));
    ZydisDecoder zydis;
    struct decoded decoded;
    ZydisDecoderInit(&zydis, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecoderEnableMode(&zydis, ZYDIS_DECODER_MODE_MPX, ZYAN_FALSE);
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&zydis, bytes, length, &decoded.instruction, decoded.operands)) ||
        decoded.instruction.length != length) {
        result.record.flags = INSTRUCTION_UNDECODED;
        return result;
    }
    decoded.end = decoded.operands + decoded.instruction.operand_count;
    decoded.habit = look_up(decoder, habits, decoded.instruction.mnemonic);
    if (decoded.habit != IGNORES_OPERANDS)
        describe(decoder, &decoded, &result);
    return result;
}

void x86_64_decoder_free(struct x86_64_decoder *decoder) {
    map_free(&decoder->rules);
}

void x86_64_describe(struct trace_info *info) {
    info->stack_pointer = X86_RSP;
    info->flags_register = X86_FLAGS;
    info->first_fp_register = X86_XMM0;
    info->last_fp_register = X86_X87;
}
