#include "base/output.h"
#include "isa/riscv.h"
#include "strata/command.h"
#include "strata/options.h"
#include "strata/trace_options.h"
#include "trace/names.h"

#include <ctype.h>
#include <inttypes.h>

enum { OPTION_MARKS = 256 };

struct arguments {
    struct trace_arguments trace;
    struct region region;
    bool marks;
};

struct dump {
    const struct trace_info *info;
    const struct symbols *symbols; /* may be NULL */
    uint64_t position;             /* in the units that regions count */
    const uint64_t *addresses, *times;
    bool marks;
};

static error_t parse_option(int key, char *text, struct argp_state *state) {
    (void)text;
    struct arguments *arguments = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &arguments->trace;
        state->child_inputs[1] = &arguments->region;
        return 0;
    case OPTION_MARKS: arguments->marks = true; return 0;
    default: return ARGP_ERR_UNKNOWN;
    }
}

static void print_register(const struct trace_info *info, unsigned number) {
    bool is_riscv = info->isa == ISA_RV64 || info->isa == ISA_RV32;
    if (number == info->stack_pointer)
        fputs("sp", stdout);
    else if (number == info->flags_register)
        fputs("flags", stdout);
    else if (number == info->pc_register)
        fputs("pc", stdout);
    else if (is_riscv && number >= RV_STAGING)
        fputs(number == RV_VL ? "vl" : "staging", stdout);
    else if (is_riscv && number >= RV_V0)
        printf("v%u", number - RV_V0);
    else if (number >= info->first_fp_register && number <= info->last_fp_register)
        printf("f%u", number - info->first_fp_register);
    else
        printf("r%u", number);
}

static void print_registers(const struct trace_info *info, const char *label, const uint8_t *numbers, unsigned chosen) {
    for (unsigned i = 0; chosen >> i; i++) {
        if (chosen >> i & 1) {
            fputs(label, stdout);
            print_register(info, numbers[i]);
            label = ",";
        }
    }
}

static void print_accesses(struct dump *dump, const struct instruction *record) {
    for (unsigned i = 0; i < record->operand_count; i++) {
        printf(" %s=0x%" PRIx64, access_kind_names[record->operands[i].kind], *dump->addresses++);
        if (record->operands[i].size)
            printf(":%u", (unsigned)record->operands[i].size);
        if (dump->times)
            printf(" time=%" PRIu64, *dump->times++);
    }
}

static void print_place(const struct symbols *symbols, uint64_t pc) {
    const struct symbol *function = symbols ? symbols_find(&symbols->functions, pc) : NULL;
    if (!function)
        return;
    fputs(" <", stdout);
    for (const char *letter = symbols_name(symbols, function->name); *letter; letter++)
        putchar(iscntrl((unsigned char)*letter) ? '?' : *letter);
    printf("+0x%" PRIx64 ">", pc - function->start);
}

static void print_instruction(const struct trace_info *info, const struct instruction *record) {
    if (record->encoding && info->isa != ISA_X86_64)
        printf(" encoding=%0*" PRIx32, 2 * record->length, record->encoding);
    else if (record->length)
        printf(" length=%u", record->length);
    if (record->flags & INSTRUCTION_UNDECODED)
        fputs(" undecoded", stdout);
    else if (record->branch)
        printf(" %s", branch_kind_names[record->branch]);
    else if (info->facts & TRACE_HAS_CLASSES)
        printf(" %s", op_class_names[record->op]);
    print_registers(info, " reads=", record->sources, low_mask(record->source_count));
    print_registers(info, " writes=", record->destinations, low_mask(record->destination_count));
}

static void print_marks(const struct trace_info *info, const struct instruction *record) {
    print_registers(info, " addressed_by=", record->sources, low_mask(record->address_source_count));
    print_registers(info, " steps=", record->destinations, record->stepped);
    fputs(record->flags & INSTRUCTION_COPIES ? " copies" : "", stdout);
    fputs(record->flags & INSTRUCTION_SCALES ? " scales" : "", stdout);
    fputs(record->flags & INSTRUCTION_REPEATS ? " repeats" : "", stdout);
    if (info->isa == ISA_X86_64 && instruction_has_bytes(record))
        for (unsigned i = 0; i < min_u64(record->length, MAX_INSTRUCTION_BYTES); i++)
            printf("%s%02x", i ? "" : " bytes=", record->bytes[i]);
}

static void print_block(struct dump *dump, uint32_t thread, const struct block *block) {
    for (const struct instruction *record = block->code; record < block->code + block->length; record++) {
        if (trace_units(dump->info, block))
            printf("%" PRIu64 " t%" PRIu32, dump->position++, thread);
        else
            printf("+ t%" PRIu32, thread);
        if (record->pc || (!block_is_bare(block) && (dump->info->facts & TRACE_HAS_PCS)))
            printf(" 0x%" PRIx64, record->pc);
        if (!block_is_bare(block) || record->source_count || record->destination_count)
            print_instruction(dump->info, record);
        print_accesses(dump, record);
        if (record->branch && block->taken)
            printf(" taken=0x%" PRIx64, block->target);
        else if (record->branch)
            fputs(" not_taken", stdout);
        if (dump->marks)
            print_marks(dump->info, record);
        print_place(dump->symbols, record->pc);
        putchar('\n');
    }
}

static void print_marker(uint32_t thread, struct marker marker) {
    static const char *const words[MARKER_KIND_COUNT] = {[MARKER_REGION_BEGIN] = "begins region",
                                                         [MARKER_REGION_END] = "ends region",
                                                         [MARKER_SIGNAL] = "passes point",
                                                         [MARKER_WAIT] = "waits for point",
                                                         [MARKER_KERNEL_COPY] = "has the kernel copy bytes:"};
    if (marker.kind == MARKER_POLL)
        printf("# t%" PRIu32 " polls %#" PRIx64 "\n", thread, marker.value);
    if (!words[marker.kind])
        return;
    printf("# t%" PRIu32 " %s %" PRIu64, thread, words[marker.kind], marker.value);
    if (marker.kind == MARKER_WAIT)
        printf(" of t%" PRIu32, marker.thread);
    putchar('\n');
}

static bool print_all(struct trace_source *source, struct dump *dump, struct error *error) {
    if (source->ops->symbols && !source->ops->symbols(source, &dump->symbols, error))
        return false;
    struct batch batch;
    do {
        if (!trace_next(source, &batch, error))
            return false;
        dump->addresses = batch.addresses;
        dump->times = batch.times;
        for (size_t i = 0; i < batch.block_count; i++)
            print_block(dump, batch.thread, &batch.blocks[i]);
        print_marker(batch.thread, batch.marker);
        if (!output_check(&(struct output){.file = stdout, .path = "standard output"}, error))
            return false;
    } while (batch.marker.kind != MARKER_END);
    return true;
}

static bool dump_region(struct arguments *arguments, struct error *error) {
    struct trace_source *source = trace_arguments_open(&arguments->trace, error);
    if (!source)
        return false;
    source = trace_slice_region(source, &arguments->region);
    struct dump dump = {.info = &source->info, .position = arguments->region.skip, .marks = arguments->marks};
    bool done = print_all(source, &dump, error);
    if (done)
        trace_warn_if_short(&arguments->trace, &arguments->region, dump.position - arguments->region.skip);
    trace_close(source);
    return done;
}

static int dump_main(int argc, char **argv) {
    static const struct argp_option options[] = {
        {"marks", OPTION_MARKS, NULL, 0,
         "Also show address registers, stepped registers, copies, repeats and x86-64 bytes", 0},
        {0}};
    static const struct argp_child children[] = {{.argp = &trace_argp}, {.argp = &region_argp}, {0}};
    static const struct argp argp = {
        .options = options,
        .parser = parse_option,
        .doc = "Prints a trace's records as text, one to a line.\v"
               "A line starts with the record's number, its thread and its PC; an access is KIND=ADDRESS:SIZE. A line "
               "that starts with + holds accesses that have no instruction of their own, and one that starts with # is "
               "a marker.",
        .children = children};
    struct arguments arguments = {0};
    struct error error;
    argp_parse(&argp, argc, argv, 0, NULL, &arguments);
    return trace_arguments_finish(&arguments.trace, dump_region(&arguments, &error), &error);
}

const struct command command_dump = {"dump", "Print a trace's records as text", dump_main};
