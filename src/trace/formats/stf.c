/* RISC-V STF: tagged records with no lengths. An opcode record closes an instruction, whose PC is implied. A .zstf file
 * wraps the stream in zstd frames, between a header and an index. */
#include "trace/formats/reader.h"
#include "trace/formats/riscv_steps.h"

enum tag {
    TAG_IDENTIFIER = 1,
    TAG_VERSION = 2,
    TAG_COMMENT = 3,
    TAG_ISA = 4,
    TAG_MODE = 5,
    TAG_GENERATOR = 6,
    TAG_FEATURES = 7,
    TAG_PROCESS = 8,
    TAG_SET_PC = 9,
    TAG_VECTOR_LENGTH = 10,
    TAG_EXTENSIONS = 13,
    TAG_END_OF_HEADER = 19,
    TAG_TARGET = 31,
    TAG_REGISTER = 40,
    TAG_READY_REGISTER = 41,
    TAG_PAGE_WALK = 50,
    TAG_ACCESS = 60,
    TAG_DATA = 61,
    TAG_BUS_ACCESS = 62,
    TAG_BUS_DATA = 63,
    TAG_EVENT = 100,
    TAG_EVENT_TARGET = 101,
    TAG_MICRO_OP = 230,
    TAG_OPCODE32 = 240,
    TAG_OPCODE16 = 241,
};
enum { ISA_RISCV = 1, MODE_RV32 = 1, ACCESS_WRITES = 2, VECTOR_REGISTER = 3, FEATURE_LONG_EVENTS = 0x80000 };
enum { WRAPPER_HEADER = 20, WRAPPER_INDEX_AT = 12, FIXED_MAX = 32, RECORDS_PER_CALL = 1 << 16 };

/* With the tag; 0 for a tag that instruction traces do not have. */
static const uint8_t fixed_sizes[256] = {
    [TAG_IDENTIFIER] = 4, [TAG_VERSION] = 9,       [TAG_COMMENT] = 5,  [TAG_ISA] = 3,         [TAG_MODE] = 3,
    [TAG_GENERATOR] = 7,  [TAG_FEATURES] = 9,      [TAG_PROCESS] = 13, [TAG_SET_PC] = 9,      [TAG_VECTOR_LENGTH] = 5,
    [TAG_EXTENSIONS] = 5, [TAG_END_OF_HEADER] = 1, [TAG_TARGET] = 9,   [TAG_REGISTER] = 12,   [TAG_READY_REGISTER] = 3,
    [TAG_PAGE_WALK] = 22, [TAG_ACCESS] = 14,       [TAG_DATA] = 9,     [TAG_BUS_ACCESS] = 18, [TAG_BUS_DATA] = 9,
    [TAG_EVENT] = 6,      [TAG_EVENT_TARGET] = 9,  [TAG_MICRO_OP] = 6, [TAG_OPCODE32] = 5,    [TAG_OPCODE16] = 3,
};

/* What the header says about the sizes of later records. */
struct sizing {
    uint64_t vector_words;
    bool long_events;
};

struct stf {
    struct input *wrapper; /* of a .zstf file; the reader's input is then the stream within */
    struct sizing sizing;
    uint64_t pc, target, event_target;
    bool taken, diverted;
    uint32_t thread;
    struct riscv_steps steps;
};

/* Also notes what the record says about sizes. */
static ALWAYS_INLINE uint64_t record_size(struct sizing *sizing, const uint8_t *record) {
    uint64_t size = fixed_sizes[*record];
    switch (*record) {
    case TAG_COMMENT:
    case TAG_EXTENSIONS: return size + input_number(record + 1, 4);
    case TAG_GENERATOR: return size + input_number(record + 5, 2);
    case TAG_PAGE_WALK: return size + 16 * record[size - 1];
    case TAG_EVENT: size += sizing->long_events ? 4 : 0; return size + 8 * record[size - 1];
    case TAG_REGISTER:
        return size + ((record[3] & 15) == VECTOR_REGISTER ? 8 * (max_u64(sizing->vector_words, 1) - 1) : 0);
    case TAG_FEATURES: sizing->long_events = input_number(record + 1, 8) & FEATURE_LONG_EVENTS; return size;
    case TAG_VECTOR_LENGTH: sizing->vector_words = divide_up(input_number(record + 1, 4), 64); return size;
    default: return size;
    }
}

static uint32_t encoding_of(const uint8_t *record) {
    return (uint32_t)(*record == TAG_OPCODE32 ? input_number(record + 1, 4) : input_number(record + 1, 2));
}

static bool close_instruction(struct stf *stf, struct builder *builder, uint32_t encoding) {
    const struct instruction *decoded = riscv_steps_decode(&stf->steps, encoding);
    if (decoded->branch)
        stf->steps.access_count = 0;
    if (!builder_thread(builder, stf->thread) || !riscv_steps_add(&stf->steps, builder, stf->pc, decoded))
        return false;
    uint64_t next = stf->taken ? stf->target : stf->diverted ? stf->event_target : stf->pc + decoded->length;
    if (decoded->branch)
        builder_branch(builder, stf->taken || decoded->branch != BRANCH_CONDITIONAL, next);
    stf->pc = stf->diverted ? stf->event_target : next;
    stf->taken = stf->diverted = false;
    return true;
}

/* Returns why a record that is not an opcode cannot be used, or NULL. */
static const char *note_record(struct reader *reader, const uint8_t *record) {
    struct stf *stf = reader->state;
    uint64_t value = input_number(record + 1, 8);
    switch (*record) {
    case TAG_SET_PC: stf->pc = value; break;
    case TAG_TARGET: stf->target = value, stf->taken = true; break;
    case TAG_EVENT_TARGET: stf->event_target = value, stf->diverted = true; break;
    case TAG_PROCESS:
        return reader_thread_number(reader, (uint32_t)value, &stf->thread) ? NULL : reader_too_many_threads;
    case TAG_ACCESS:
        if (stf->steps.access_count == RISCV_ACCESSES_MAX)
            return RISCV_TOO_MANY_ACCESSES;
        riscv_steps_note_access(&stf->steps, record[13] == ACCESS_WRITES ? ACCESS_STORE : ACCESS_LOAD,
                                input_number(record + 9, 2), value);
        break;
    default: break;
    }
    return NULL;
}

static bool finish(struct reader *reader, struct error *error) {
    const struct stf *stf = reader->state;
    return !(stf->steps.access_count || stf->taken) || reader_cut(reader, error);
}

static bool read_records(struct reader *reader, struct error *error) {
    struct stf *stf = reader->state;
    struct input *input = reader->input;
    for (size_t i = 0; i < RECORDS_PER_CALL; i++) {
        if (!reader_fill(reader, FIXED_MAX, error))
            return false;
        if (reader->finished)
            return finish(reader, error);
        uint64_t size = record_size(&stf->sizing, input->next);
        if (!size || size > INPUT_WINDOW_MAX)
            return reader_damaged(
                reader, size ? "it is longer than the limit of 256 KiB" : "its tag is not one of an instruction trace",
                error);
        if (!input_fill(input, size, error))
            return false;
        if (input_available(input) < size)
            return reader_cut(reader, error);
        const char *fault = NULL;
        if (*input->next < TAG_OPCODE32)
            fault = note_record(reader, input->next);
        else if (!close_instruction(stf, &reader->builder, encoding_of(input->next)))
            return true;
        if (fault)
            return reader_damaged(reader, fault, error);
        reader_pass(reader, size);
    }
    return true;
}

static bool is_wrapped(const struct input *input) {
    return input_available(input) >= 4 && memcmp(input->next, "ZSTF", 4) == 0;
}

static enum fit recognise(const struct input *input) {
    return is_wrapped(input) || (input_available(input) >= 4 && memcmp(input->next, "\1STF", 4) == 0) ? FIT_CERTAIN
                                                                                                      : FIT_NONE;
}

static bool unwrap(struct reader *reader, struct error *error) {
    struct input *wrapper = reader->input;
    uint64_t index_at = input_number(wrapper->next + WRAPPER_INDEX_AT, 8);
    if (input_available(wrapper) < WRAPPER_HEADER || index_at <= WRAPPER_HEADER)
        return error_set(error, "%s: this STF file was cut short or never closed; copy or make it again",
                         wrapper->name);
    wrapper->next += WRAPPER_HEADER;
    ((struct stf *)reader->state)->wrapper = wrapper;
    reader->input = input_open_within(wrapper, index_at - WRAPPER_HEADER, error);
    return reader->input && input_fill(reader->input, INPUT_WINDOW_MAX, error);
}

/* Finds the register width, and whether accesses were recorded at all. */
static bool survey(struct reader *reader, struct error *error) {
    struct riscv_steps *steps = &((struct stf *)reader->state)->steps;
    const struct input *input = reader->input;
    struct sizing sizing = {0};
    bool has_accesses = false, needs_accesses = false, decoding = false;
    steps->xlen = 64;
    for (const uint8_t *record = input->next; record < input->end && !has_accesses;) {
        uint64_t size = record_size(&sizing, record);
        if (!size || size > (size_t)(input->end - record))
            break;
        if (*record == TAG_ISA && input_number(record + 1, 2) != ISA_RISCV)
            return error_set(error, "%s: this STF trace is not of RISC-V, the only kind that can be read", input->name);
        if (*record == TAG_MODE && !decoding)
            steps->xlen = input_number(record + 1, 2) == MODE_RV32 ? 32 : 64;
        if (*record >= TAG_OPCODE32) {
            decoding = true;
            needs_accesses |= riscv_steps_decode(steps, encoding_of(record))->operand_count > 0;
        }
        has_accesses = *record == TAG_ACCESS;
        record += size;
    }
    riscv_describe(&reader->source.info, steps->xlen);
    if (needs_accesses && !has_accesses)
        reader->source.info.facts &= ~(TRACE_HAS_ADDRESSES | TRACE_HAS_SIZES);
    return true;
}

static bool start(struct reader *reader, struct error *error) {
    if (is_wrapped(reader->input) && !unwrap(reader, error))
        return false;
    if (!recognise(reader->input))
        return reader_damaged(reader, "it is not the STF identifier", error);
    return survey(reader, error);
}

static void stop(struct reader *reader) {
    struct stf *stf = reader->state;

    if (stf->wrapper) {
        input_close(reader->input);
        reader->input = stf->wrapper;
    }
}

const struct format format_stf = {
    .name = "stf",
    .alias = "zstf",
    .state_size = sizeof(struct stf),
    .threaded = true,
    .recognise = recognise,
    .start = start,
    .read = read_records,
    .stop = stop,
};
