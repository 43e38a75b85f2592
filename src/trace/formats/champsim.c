/* ChampSim: fixed records with no header, of 64 bytes, or of 96 in CloudSuite traces. Register numbers and their
 * order are kept, and a branch's kind comes from its registers, as in ChampSim. */
#include "trace/formats/reader.h"

enum { STACK_POINTER = 6, FLAGS = 25, INSTRUCTION_POINTER = 26 };
enum { IS_BRANCH_AT = 8, TAKEN_AT = 9, DESTINATIONS_AT = 10, SOURCE_SLOTS = 4 };
enum { SAMPLE_RECORDS = 500, FORK_RECORDS_MIN = 16, FORK_SIZE_MIN = 24, FORK_SIZE_MAX = 1024 };

struct layout {
    size_t size, destination_slots, stores_at;
};

static const struct layout standard = {64, 2, 16}, cloudsuite = {96, 4, 24};

enum role { ROLE_STACK = 1, ROLE_FLAGS = 2, ROLE_IP = 4, ROLE_OTHER = 8 };

static unsigned roles_of(const uint8_t *registers, size_t count) {
    unsigned roles = 0;
    for (size_t i = 0; i < count; i++)
        roles |= registers[i] == STACK_POINTER         ? ROLE_STACK
                 : registers[i] == FLAGS               ? ROLE_FLAGS
                 : registers[i] == INSTRUCTION_POINTER ? ROLE_IP
                                                       : ROLE_OTHER;
    return roles;
}

/* For an instruction that writes the instruction pointer. */
static enum branch_kind branch_kind(const struct instruction *instruction) {
    unsigned reads = roles_of(instruction->sources, instruction->source_count);
    bool writes_stack = roles_of(instruction->destinations, instruction->destination_count) & ROLE_STACK;
    if (!(reads & ~ROLE_IP))
        return BRANCH_JUMP;
    if (reads == ROLE_OTHER)
        return BRANCH_INDIRECT_JUMP;
    if ((reads & ROLE_IP) && !(reads & ROLE_STACK) && !writes_stack)
        return BRANCH_CONDITIONAL;
    if (!writes_stack || !(reads & ROLE_STACK))
        return BRANCH_OTHER;
    if (!(reads & ROLE_IP))
        return BRANCH_RETURN;
    return reads & ROLE_FLAGS ? BRANCH_OTHER : reads & ROLE_OTHER ? BRANCH_INDIRECT_CALL : BRANCH_CALL;
}

static ALWAYS_INLINE uint8_t copy_registers(uint8_t *registers, const uint8_t *slots, size_t slot_count) {
    uint8_t count = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < slot_count; i++) {
        registers[count] = slots[i];
        count += slots[i] != 0;
    }
    return count;
}

static ALWAYS_INLINE void add_operands(struct builder *builder, enum access_kind kind, const uint8_t *slots,
                                       size_t slot_count) {
#pragma GCC unroll 4
    for (size_t i = 0; i < slot_count; i++) {
        uint64_t address = input_number(slots + 8 * i, 8);
        if (address)
            builder_operand(builder, kind, 0, address);
    }
}

static ALWAYS_INLINE bool add_record(struct builder *builder, const struct layout *layout, const uint8_t *record,
                                     uint64_t next_ip) {
    struct instruction *instruction = builder_instruction(builder, input_number(record, 8), 0);
    if (!instruction)
        return false;
    const uint8_t *destinations = record + DESTINATIONS_AT, *stores = record + layout->stores_at;
    size_t slots = layout->destination_slots;
    instruction->destination_count = copy_registers(instruction->destinations, destinations, slots);
    instruction->source_count = copy_registers(instruction->sources, destinations + slots, SOURCE_SLOTS);
    add_operands(builder, ACCESS_LOAD, stores + 8 * slots, SOURCE_SLOTS);
    add_operands(builder, ACCESS_STORE, stores, slots);
    bool branches = false;
    for (size_t i = 0; i < slots; i++)
        branches |= destinations[i] == INSTRUCTION_POINTER;
    if (branches) {
        enum branch_kind kind = instruction->branch = branch_kind(instruction);
        builder_branch(builder, record[TAKEN_AT] || (kind != BRANCH_CONDITIONAL && kind != BRANCH_OTHER), next_ip);
    }
    return true;
}

static bool has_sound_flags(const uint8_t *record) {
    return (record[IS_BRANCH_AT] | record[TAKEN_AT]) <= 1;
}

static ALWAYS_INLINE bool read_records(struct reader *reader, const struct layout *layout, struct error *error) {
    struct input *input = reader->input;
    for (;; reader_pass(reader, layout->size)) {
        if (!reader_fill(reader, layout->size + 8, error))
            return false;
        if (reader->finished)
            return true;
        size_t available = input_available(input);
        if (available < layout->size)
            return reader_cut(reader, error);
        if (!has_sound_flags(input->next))
            return reader_damaged(reader, "a branch flag is neither 0 nor 1", error);
        uint64_t next_ip = available >= layout->size + 8 ? input_number(input->next + layout->size, 8) : 0;
        if (!add_record(&reader->builder, layout, input->next, next_ip))
            return true;
    }
}

/* At a wrong stride, the instruction pointers fall on empty slots and the flags on parts of addresses. */
static bool has_records_of(const struct input *input, size_t size) {
    size_t count = min_u64(input_available(input) / size, SAMPLE_RECORDS), sound = 0;
    for (size_t i = 0; i < count; i++) {
        const uint8_t *record = input->next + i * size;
        sound += has_sound_flags(record) && (input_number(record, 8) || (i == 0 && count > 2));
    }
    return count && sound >= count - count / 10;
}

static enum fit fit_of(const struct input *input, const struct layout *layout) {
    if (!has_records_of(input, layout->size))
        return FIT_NONE;
    bool cut = input->ended && input_available(input) % layout->size;
    return !cut ? FIT_GOOD : layout == &standard ? FIT_LOOSE : FIT_POOR;
}

static size_t fork_record_size(const struct input *input) {
    for (size_t size = FORK_SIZE_MIN; size <= FORK_SIZE_MAX && size * FORK_RECORDS_MIN <= input_available(input);
         size++)
        if (has_records_of(input, size))
            return size;
    return 0;
}

static bool excuse_fork(const struct input *input, struct error *error) {
    size_t size = fork_record_size(input);
    return !size || size == standard.size || size == cloudsuite.size ||
           error_set(
               error,
               "%s: this looks like a trace from a ChampSim fork with %zu-byte records, and only the standard "
               "64-byte and CloudSuite's 96-byte records can be read; trace the program with ChampSim's own tracer",
               input->name, size);
}

static bool start(struct reader *reader, struct error *error) {
    struct trace_info *info = &reader->source.info;
    info->stack_pointer = STACK_POINTER;
    info->flags_register = FLAGS;
    info->pc_register = INSTRUCTION_POINTER;
    return reader->format->recognise(reader->input) != FIT_NONE || excuse_fork(reader->input, error);
}

static enum fit recognise_standard(const struct input *input) {
    return fit_of(input, &standard);
}

/* At this stride, standard records that all load have an address where every second instruction pointer would be. */
static enum fit recognise_cloudsuite(const struct input *input) {
    if (input_available(input) >= 2 * cloudsuite.size && has_records_of(input, standard.size))
        return FIT_NONE;
    return fit_of(input, &cloudsuite);
}

static bool read_standard(struct reader *reader, struct error *error) {
    return read_records(reader, &standard, error);
}

static bool read_cloudsuite(struct reader *reader, struct error *error) {
    return read_records(reader, &cloudsuite, error);
}

enum {
    FACTS = TRACE_HAS_INSTRUCTIONS | TRACE_HAS_PCS | TRACE_HAS_REGISTERS | TRACE_HAS_BRANCHES | TRACE_HAS_ADDRESSES
};

const struct format format_champsim = {
    .name = "champsim",
    .facts = FACTS,
    .recognise = recognise_standard,
    .excuse = excuse_fork,
    .start = start,
    .read = read_standard,
};

const struct format format_cloudsuite = {
    .name = "champsim-cloudsuite",
    .alias = "cloudsuite",
    .facts = FACTS,
    .recognise = recognise_cloudsuite,
    .start = start,
    .read = read_cloudsuite,
};
