/* x86-64. A part of a register counts as the whole, the flags are one register, and so is the x87 stack. Capstone 4
 * often has a named operand's direction wrong, so only its list of implied registers is used, and that is added to. */
#include "qemu/encodings.h"
#include "record/qemu/capstone/architecture.h"

#include <stdlib.h>
#include <string.h>

/* The general registers are numbered as in ChampSim's traces. */
enum { RDI = 3, RSI, RBP, RSP, RBX, RDX, RCX, RAX, R8, FLAGS = 25, XMM0 = 32, MM0 = 64, X87 = 72 };

static uint8_t register_number(const char *name) {
    static const char *const names[R8][5] = {
        [RDI] = {"rdi", "edi", "di", "dil"},      [RSI] = {"rsi", "esi", "si", "sil"},
        [RBP] = {"rbp", "ebp", "bp", "bpl"},      [RSP] = {"rsp", "esp", "sp", "spl"},
        [RBX] = {"rbx", "ebx", "bx", "bl", "bh"}, [RDX] = {"rdx", "edx", "dx", "dl", "dh"},
        [RCX] = {"rcx", "ecx", "cx", "cl", "ch"}, [RAX] = {"rax", "eax", "ax", "al", "ah"}};
    unsigned index = (unsigned)strtoul(name + strcspn(name, "0123456789"), NULL, 10);
    if (strstr(name, "mm"))
        return name[0] == 'm' ? MM0 + index : XMM0 + index;
    if (name[0] == 'r' && index >= 8)
        return R8 + index - 8;
    for (unsigned number = RDI; number < R8; number++)
        for (size_t i = 0; i < COUNT_OF(names[0]) && names[number][i]; i++)
            if (strcmp(name, names[number][i]) == 0)
                return number;
    return strstr(name, "flags") ? FLAGS : 0;
}

/* Mnemonics are matched without their prefixes. "?(v)" stands for an optional v. */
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
    {"?(v)?(h)@(add|sub)*[ps][sd] ?(v)@(min|max|round)[ps][sd] ?(v)cmp*[ps][sd] ?(v)?(u)comis[sd] ?(v)cvt* "
     "f?(i)@(add|sub|com)* fucom* frndint ftst",
     OP_FP_ADD},
    {"?(v)mov* push* pop popf* leave lods* stos* ?(v)lddqu v?(p)broadcast* v?(p)gather* ?(v)?(p)maskmov* prefetch* "
     "?(f)x@(save|rstor)* f?(i)ld f?(i)st?(t)?(p)",
     OP_MOVE},
    {"?(v)@(and|andn|or|xor)p[sd] f*", OP_FP_MISC},
    {NULL, OP_ALU},
};

static const struct mnemonic_rule branches[] = {
    {"jmp ljmp", BRANCH_JUMP},    {"j* loop*", BRANCH_CONDITIONAL}, {"call lcall", BRANCH_CALL},
    {"ret retf*", BRANCH_RETURN}, {"iret*", BRANCH_OTHER},          {NULL, BRANCH_NONE},
};

/* What happens to the first operand; the rest are read. */
enum direction { READ = 1, WRITTEN = 2, SECOND_WRITTEN = 4, SECOND_UNREAD = 8, IGNORED = 16 };

static const struct mnemonic_rule directions[] = {
    {"nop endbr* prefetch* vzeroupper", IGNORED},
    {"cmp test bt push j* call ?(i)div mul ?(v)?(u)comis[sd] ?(v)ptest vtestp[sd] ?(v)pcmp[ei]str[im] wr[fg]sbase "
     "?(v)maskmovdqu stos* scas* cmps[bwq] out*",
     READ},
    {"xchg xadd", READ | WRITTEN | SECOND_WRITTEN},
    {"mulx", WRITTEN | SECOND_WRITTEN | SECOND_UNREAD},
    {"vf?(n)m@(add|sub)* v?(p)gather* mov[hl]p[sd] mov@(hl|lh)ps cvts[isd]2s[sd]", READ | WRITTEN},
    {"v* mov* lea pop set* lods* cvt* pmov* pextr* pshuf@(d|w|hw|lw) pabs? extractps sqrtp? roundp? rcpps rsqrtps "
     "lddqu "
     "@(tz|lz|pop)cnt bs[fr] andn bextr bls* bzhi pdep pext @(ror|sar|shl|shr)x rd* phminposuw aes@(imc|keygenassist)",
     WRITTEN},
    {NULL, READ | WRITTEN},
};

/* Each bit is a register that Capstone 4 leaves out, for at least some forms. */
enum { READS_FLAGS = 1, WRITES_FLAGS = 2, WRITES_RAX = 4, USES_STACK = 8, USES_X87 = 16, READS_RBP = 32 };

static const struct mnemonic_rule implied[] = {
    {"adc* adox sbb rc[lr]", READS_FLAGS | WRITES_FLAGS},
    {"cmov* set*", READS_FLAGS},
    {"fcmov*", READS_FLAGS | USES_X87},
    {"f?(u)comi* f?(u)compi", WRITES_FLAGS | USES_X87},
    {"f*", USES_X87},
    {"cmpxchg", WRITES_FLAGS | WRITES_RAX},
    {"syscall", WRITES_RAX},
    {"xadd test ?(v)ptest vtestp[sd] ?(v)?(u)comis[sd]", WRITES_FLAGS},
    {"push* pop popf* call ret", USES_STACK},
    {"leave", READS_RBP},
    {NULL, 0},
};

/* With one register twice as its sources, each of these gives a constant, and processors wait for neither. */
static const struct mnemonic_rule idioms[] = {
    {"xor sub ?(v)pxor ?(v)xorp[sd] ?(v)psub[bwdq] ?(v)pcmp@(eq|gt)[bwdq]", true}, {NULL, false}};

static bool is_idiom(struct disassembler *disassembler, const char *mnemonic, const cs_x86 *x86) {
    if (x86->op_count < 2 || !disassembler_rule(disassembler, idioms, mnemonic))
        return false;
    const cs_x86_op *last = &x86->operands[x86->op_count - 1];
    return last->type == X86_OP_REG && last[-1].type == X86_OP_REG && last->reg == last[-1].reg && last->size >= 4;
}

static unsigned direction_of(struct disassembler *disassembler, const char *mnemonic, const cs_x86 *x86) {
    if (strcmp(mnemonic, "imul") == 0)
        return x86->op_count == 1 ? READ : x86->op_count == 2 ? READ | WRITTEN : WRITTEN;
    unsigned direction = disassembler_rule(disassembler, directions, mnemonic);
    const cs_x86_op *first = x86->operands;
    bool merges_scalar =
        (strcmp(mnemonic, "movsd") == 0 || strcmp(mnemonic, "movss") == 0) && first[1].type == X86_OP_REG;
    bool keeps_the_rest = x86->op_count && first->type == X86_OP_REG && (first->size < 4 || merges_scalar);
    return direction == WRITTEN && keeps_the_rest ? READ | WRITTEN : direction;
}

/* Returns whether the instruction touches memory. */
static bool add_address_sources(struct disassembler *disassembler, const cs_x86 *x86, unsigned extras,
                                struct instruction *record) {
    bool touches = extras & (USES_STACK | READS_RBP);
    for (const cs_x86_op *operand = x86->operands; operand < x86->operands + x86->op_count; operand++) {
        if (operand->type == X86_OP_MEM) {
            add_source(record, disassembler_register(disassembler, operand->mem.base));
            add_source(record, disassembler_register(disassembler, operand->mem.index));
            touches = true;
        }
    }
    add_source(record, extras & USES_STACK ? RSP : extras & READS_RBP ? RBP : 0);
    return touches;
}

static void add_named_registers(struct disassembler *disassembler, const cs_x86 *x86, unsigned direction, bool reads,
                                struct instruction *record) {
    for (unsigned i = 0; i < x86->op_count; i++) {
        if (x86->operands[i].type != X86_OP_REG)
            continue;
        uint8_t number = disassembler_register(disassembler, x86->operands[i].reg);
        if (reads && (i == 0 ? direction & READ : i > 1 || !(direction & SECOND_UNREAD)))
            add_source(record, number);
        if (i == 0 ? direction & WRITTEN : i == 1 && (direction & SECOND_WRITTEN))
            add_destination(record, number);
    }
}

static void add_implied_registers(struct disassembler *disassembler, const cs_detail *detail, unsigned extras,
                                  struct instruction *record) {
    for (unsigned i = 0; i < detail->regs_read_count; i++)
        add_source(record, disassembler_register(disassembler, detail->regs_read[i]));
    for (unsigned i = 0; i < detail->regs_write_count; i++)
        add_destination(record, disassembler_register(disassembler, detail->regs_write[i]));
    add_source(record, extras & READS_FLAGS ? FLAGS : 0);
    add_source(record, extras & WRITES_RAX ? RAX : 0);
    add_source(record, extras & USES_X87 ? X87 : 0);
    add_destination(record, extras & WRITES_FLAGS ? FLAGS : 0);
    add_destination(record, extras & WRITES_RAX ? RAX : 0);
    add_destination(record, extras & USES_X87 ? X87 : 0);
    add_destination(record, extras & USES_STACK ? RSP : 0);
}

/* Settles the classes that depend on the operands. */
static enum op_class refine_class(enum op_class op, bool touches_memory, const struct instruction *record) {
    bool writes_vector = record->destination_count && record->destinations[0] >= XMM0, reads_vector = false;
    for (unsigned i = record->address_source_count; i < record->source_count; i++)
        reads_vector |= record->sources[i] >= XMM0;
    if (op == OP_MOVE && !touches_memory)
        return writes_vector != reads_vector ? OP_FP_ADD : writes_vector ? OP_FP_MISC : OP_ALU;
    if (op == OP_FP_ADD && !writes_vector && !reads_vector)
        return touches_memory && record->destination_count == 1 ? OP_FP_ADD : OP_ALU; /* cmpsd is a string one too */
    return op == OP_ALU && (writes_vector || reads_vector) ? OP_VECTOR : op;
}

static void set_branch(enum branch_kind kind, const cs_x86 *x86, struct disassembly *result) {
    bool direct = x86->op_count && x86->operands[0].type == X86_OP_IMM;
    if (kind != BRANCH_NONE && kind != BRANCH_RETURN && direct)
        result->target = (uint64_t)x86->operands[0].imm;
    result->record.branch = direct                ? kind
                            : kind == BRANCH_JUMP ? BRANCH_INDIRECT_JUMP
                            : kind == BRANCH_CALL ? BRANCH_INDIRECT_CALL
                                                  : kind;
}

static void decode(struct disassembler *disassembler, const cs_insn *instruction, struct disassembly *result) {
    const cs_x86 *x86 = &instruction->detail->x86;
    const char *space = strrchr(instruction->mnemonic, ' '), *mnemonic = space ? space + 1 : instruction->mnemonic;
    struct instruction *record = &result->record;
    record->op = disassembler_rule(disassembler, classes, mnemonic);
    unsigned direction = direction_of(disassembler, mnemonic, x86);
    if (direction == IGNORED)
        return;
    unsigned extras = disassembler_rule(disassembler, implied, mnemonic);
    bool touches_memory = add_address_sources(disassembler, x86, extras, record) && strcmp(mnemonic, "lea") != 0;
    record->address_source_count = touches_memory ? record->source_count : 0;
    add_named_registers(disassembler, x86, direction, !is_idiom(disassembler, mnemonic, x86), record);
    add_implied_registers(disassembler, instruction->detail, extras, record);
    record->op = x86_64_synchronises(instruction->bytes, instruction->size)
                     ? OP_ATOMIC
                     : refine_class(record->op, touches_memory, record);
    if (record->op == OP_FP_MULTIPLY_ADD && touches_memory) /* QEMU 7.2 loads a whole vector for a scalar one */
        result->access_size = x86->operands[x86->op_count - 1].size;
    set_branch(disassembler_rule(disassembler, branches, mnemonic), x86, result);
}

const struct architecture architecture_x86_64 = {
    .arch = CS_ARCH_X86,
    .mode = CS_MODE_64,
    .stack_pointer = RSP,
    .flags_register = FLAGS,
    .first_fp_register = XMM0,
    .last_fp_register = X87,
    .register_number = register_number,
    .decode = decode,
};
