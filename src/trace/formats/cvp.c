/* The value and branch prediction championships' traces of AArch64, CVP-1 and CBP2025: records of varying length with
 * no header. Nothing marks the version, so a file is known by which reading makes its PCs follow on. */
#include "trace/formats/reader.h"
#include "trace/registers.h"

enum version { CVP1, CBP2025 };
enum class {
    CLASS_ALU,
    CLASS_LOAD,
    CLASS_STORE,
    CLASS_CONDITIONAL,
    CLASS_JUMP,
    CLASS_INDIRECT_JUMP,
    CLASS_FP,
    CLASS_SLOW_ALU,
    CLASS_INVALID,
    CLASS_CALL,
    CLASS_INDIRECT_CALL,
    CLASS_RETURN,
    CLASS_COUNT,
};
/* As the files number them. A record's numbers are one higher, since it never uses 0. */
enum { LINK = 30, STACK_POINTER = 31, FIRST_VECTOR = 32, LAST_VECTOR = 63, FLAGS = 64, ZERO = 65 };
enum { LENGTH = 4, REGISTERS_MAX = 32, RECORD_MAX = 1024, SAMPLE_RECORDS = 4000 };

static const struct {
    uint8_t op, branch;
} meanings[CLASS_COUNT] = {
    [CLASS_LOAD] = {OP_MOVE, BRANCH_NONE},
    [CLASS_STORE] = {OP_MOVE, BRANCH_NONE},
    [CLASS_CONDITIONAL] = {OP_ALU, BRANCH_CONDITIONAL},
    [CLASS_JUMP] = {OP_ALU, BRANCH_JUMP},
    [CLASS_INDIRECT_JUMP] = {OP_ALU, BRANCH_INDIRECT_JUMP},
    [CLASS_FP] = {OP_FP_ADD, BRANCH_NONE},
    [CLASS_SLOW_ALU] = {OP_MULTIPLY, BRANCH_NONE},
    [CLASS_CALL] = {OP_ALU, BRANCH_CALL},
    [CLASS_INDIRECT_CALL] = {OP_ALU, BRANCH_INDIRECT_CALL},
    [CLASS_RETURN] = {OP_ALU, BRANCH_RETURN},
};

struct registers {
    const uint8_t *numbers;
    size_t count;
};

struct record {
    uint64_t pc, address, target;
    uint8_t class, size, taken, updates_base, has_offset_register;
    struct registers inputs, outputs;
    const uint8_t *values; /* of the outputs */
    size_t bytes;
};

enum verdict { SOUND, CUT, DAMAGED };

static bool is_vector(uint8_t number) {
    return number >= FIRST_VECTOR && number <= LAST_VECTOR;
}

static size_t value_bytes(uint8_t number) {
    return is_vector(number) ? 16 : 8;
}

static enum verdict take_registers(const uint8_t **at, const uint8_t *end, struct registers *registers) {
    if (*at >= end)
        return CUT;
    *registers = (struct registers){*at + 1, **at};
    if (registers->count > REGISTERS_MAX)
        return DAMAGED;
    if ((*at += 1 + registers->count) > end)
        return CUT;
    for (size_t i = 0; i < registers->count; i++)
        if (registers->numbers[i] > ZERO)
            return DAMAGED;
    return SOUND;
}

/* The fixed fields may be loaded from the input's padding; the register lists then find the cut. */
static enum verdict parse(const uint8_t *start, const uint8_t *end, enum version version, struct record *record) {
    *record = (struct record){.pc = input_number(start, 8), .class = start[8]};
    const uint8_t *at = start + 9;
    if (at > end)
        return CUT;
    if (record->class >= (version == CVP1 ? CLASS_CALL : CLASS_COUNT))
        return DAMAGED;
    if (record->class == CLASS_LOAD || record->class == CLASS_STORE) {
        record->address = input_number(at, 8);
        record->size = at[8];
        at += 9;
        if (version == CBP2025)
            record->updates_base = *at++;
        if (version == CBP2025 && record->class == CLASS_STORE)
            record->has_offset_register = *at++;
    } else if (meanings[record->class].branch && (record->taken = *at++)) {
        record->target = input_number(at, 8);
        at += 8;
    }
    enum verdict verdict;
    if ((verdict = take_registers(&at, end, &record->inputs)) || (verdict = take_registers(&at, end, &record->outputs)))
        return verdict;
    record->values = at;
    for (size_t i = 0; i < record->outputs.count; i++)
        at += value_bytes(record->outputs.numbers[i]);
    record->bytes = (size_t)(at - start);
    return at > end ? CUT : (record->taken | record->has_offset_register) > 1 ? DAMAGED : SOUND;
}

static uint8_t copy_registers(uint8_t *slots, size_t slot_count, const uint8_t *numbers, size_t count) {
    uint8_t used = 0;
    for (size_t i = 0; i < count && used < slot_count; i++)
        if (numbers[i] != ZERO)
            slots[used++] = numbers[i] + 1;
    return used;
}

static bool has_link(const struct registers *registers) {
    return memchr(registers->numbers, LINK, registers->count);
}

/* CVP-1 leaves out the flags, and does not tell calls and returns from jumps. */
static void complete_cvp1(struct instruction *instruction, const struct record *record) {
    if (record->class == CLASS_ALU && !record->outputs.count)
        instruction->destinations[instruction->destination_count++] = FLAGS + 1;
    else if (record->class == CLASS_CONDITIONAL && !record->inputs.count)
        instruction->sources[instruction->source_count++] = FLAGS + 1;
    else if (record->class == CLASS_JUMP && has_link(&record->outputs))
        instruction->branch = BRANCH_CALL;
    else if (record->class == CLASS_INDIRECT_JUMP && has_link(&record->outputs))
        instruction->branch = BRANCH_INDIRECT_CALL;
    else if (record->class == CLASS_INDIRECT_JUMP && has_link(&record->inputs))
        instruction->branch = BRANCH_RETURN;
}

/* CVP-1 does not say which loads step their base, and `ldp x0, x1, [x0]` names the same registers as `ldr x1, [x0], 8`.
 * A stepped base ends up within an immediate's reach of the address, where loaded data seldom points. */
static bool looks_stepped(const struct record *record, const uint8_t *value) {
    enum { LONGEST_STEP = 1024 };
    return record->class == CLASS_STORE || is_vector(record->outputs.numbers[0]) ||
           is_vector(record->outputs.numbers[record->outputs.count - 1]) ||
           (record->outputs.count > 1 && input_number(value, 8) - record->address + LONGEST_STEP <= 2 * LONGEST_STEP);
}

/* The base is the general register that is both read and written. */
static void mark_base(struct instruction *instruction, enum version version, const struct record *record) {
    const uint8_t *value = record->values;
    for (size_t i = 0; i < record->outputs.count && !instruction->stepped; i++) {
        uint8_t number = record->outputs.numbers[i];
        if (number < FIRST_VECTOR && memchr(record->inputs.numbers, number, record->inputs.count) &&
            (version == CBP2025 ? record->updates_base : looks_stepped(record, value)))
            mark_stepped(instruction, number + 1);
        value += value_bytes(number);
    }
}

/* A load's general registers all form its address; it reads a vector only to merge into it. CBP2025 lists a store's
 * base first and then any offset, but CVP-1 does not say whether there is an offset. */
static void find_address_sources(struct instruction *instruction, enum version version, const struct record *record) {
    const struct registers *inputs = &record->inputs;
    if (record->class == CLASS_STORE) {
        size_t count = version == CBP2025 ? min_u64(inputs->count, 1 + record->has_offset_register) : 0;
        instruction->address_source_count = copy_registers(instruction->sources, MAX_SOURCES, inputs->numbers, count);
        return;
    }
    uint8_t *sources = instruction->sources;
    for (unsigned i = 0; i < instruction->source_count; i++) {
        uint8_t number = sources[i];
        if (!is_vector(number - 1)) {
            sources[i] = sources[instruction->address_source_count];
            sources[instruction->address_source_count++] = number;
        }
    }
}

static bool add_record(struct builder *builder, enum version version, const struct record *record) {
    struct instruction *instruction = builder_instruction(builder, record->pc, LENGTH);
    if (!instruction)
        return false;
    const struct registers *inputs = &record->inputs, *outputs = &record->outputs;
    instruction->op = meanings[record->class].op;
    instruction->branch = meanings[record->class].branch;
    instruction->flags = record->class == CLASS_INVALID ? INSTRUCTION_UNDECODED : 0;
    instruction->source_count = copy_registers(instruction->sources, MAX_SOURCES, inputs->numbers, inputs->count);
    instruction->destination_count =
        copy_registers(instruction->destinations, MAX_DESTINATIONS, outputs->numbers, outputs->count);
    if (version == CVP1)
        complete_cvp1(instruction, record);
    if (instruction->op == OP_MOVE) {
        find_address_sources(instruction, version, record);
        mark_base(instruction, version, record);
        size_t loaded = outputs->count - (instruction->stepped != 0);
        size_t size = record->size * (version == CVP1 ? max_u64(loaded, 1) : 1);
        builder_operand(builder, record->class == CLASS_LOAD ? ACCESS_LOAD : ACCESS_STORE,
                        min_u64(size, MAX_ACCESS_SIZE), record->address);
    } else if (instruction->branch) {
        builder_branch(builder, record->taken, record->target);
    }
    return true;
}

static bool read_records(struct reader *reader, struct error *error) {
    enum version version = reader->format == &format_cvp1 ? CVP1 : CBP2025;
    struct input *input = reader->input;
    while (reader_fill(reader, RECORD_MAX, error)) {
        if (reader->finished)
            return true;
        struct record record;
        enum verdict verdict = parse(input->next, input->end, version, &record);
        if (verdict != SOUND)
            return verdict == CUT ? reader_cut(reader, error)
                                  : reader_damaged(reader, "a class, flag or register is out of range", error);
        if (!add_record(&reader->builder, version, &record))
            return true;
        reader_pass(reader, record.bytes);
    }
    return false;
}

static enum fit fit_of(const struct input *input, enum version version) {
    size_t count = 0, following = 0;
    uint64_t expected = 0;
    enum verdict verdict = SOUND;
    struct record record;
    for (const uint8_t *at = input->next; count < SAMPLE_RECORDS && at < input->end; at += record.bytes, count++) {
        if ((verdict = parse(at, input->end, version, &record)) != SOUND || record.pc % LENGTH)
            break;
        following += record.pc == expected && count;
        expected = record.taken ? record.target : record.pc + LENGTH;
    }
    if (!following || following < (count - 1) * 3 / 4)
        return FIT_NONE;
    return verdict == SOUND && record.pc % LENGTH == 0 ? FIT_GOOD : FIT_LOOSE;
}

static enum fit recognise_cvp1(const struct input *input) {
    return fit_of(input, CVP1);
}

static enum fit recognise_cbp2025(const struct input *input) {
    return fit_of(input, CBP2025);
}

static bool start(struct reader *reader, struct error *error) {
    (void)error;
    struct trace_info *info = &reader->source.info;
    info->isa = ISA_AARCH64;
    info->stack_pointer = STACK_POINTER + 1;
    info->flags_register = FLAGS + 1;
    info->first_fp_register = FIRST_VECTOR + 1;
    info->last_fp_register = LAST_VECTOR + 1;
    return true;
}

enum {
    FACTS = TRACE_HAS_INSTRUCTIONS | TRACE_HAS_PCS | TRACE_HAS_LENGTHS | TRACE_HAS_REGISTERS | TRACE_HAS_CLASSES |
            TRACE_HAS_BRANCHES | TRACE_HAS_ADDRESSES | TRACE_HAS_SIZES,
};

const struct format format_cvp1 = {
    .name = "cvp1",
    .alias = "cvp",
    .facts = FACTS,
    .recognise = recognise_cvp1,
    .start = start,
    .read = read_records,
};

const struct format format_cbp2025 = {
    .name = "cbp2025",
    .alias = "cbp",
    .facts = FACTS | TRACE_HAS_ADDRESS_SOURCES,
    .recognise = recognise_cbp2025,
    .start = start,
    .read = read_records,
};
