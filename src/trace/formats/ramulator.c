/* Ramulator's traces. Memory traces are "ADDRESS R|W", or "LD|ST ADDRESS" in version 2. A CPU trace's line starts with
 * a count of instructions that make no access, and goes on to "READ [WRITE-BACK]", which have passed the caches, or
 * to an unfiltered "ADDRESS R|W". */
#include "trace/formats/text.h"

enum { DIN_LABEL_MAX = 5, COORDINATES_MIN = 4 };

/* Takes the optional letter at the end of a line, and returns the next line. */
static ALWAYS_INLINE const char *scan_direction(const char *at, enum access_kind *kind, bool *stated) {
    int letter = scan_separator(&at) ? *at | 0x20 : 0;
    *kind = letter == 'w' ? ACCESS_STORE : ACCESS_LOAD;
    if (UNLIKELY(!(*stated = (letter == 'r') | (letter == 'w'))))
        return scan_finish(at);
    return scan_finish(at + 1);
}

static ALWAYS_INLINE const char *parse_memory(struct reader *reader, const char *line) {
    const char *at = scan_past(line, SCAN_SEPARATORS);
    uint64_t address;
    enum access_kind kind;
    bool stated;
    if (!scan_hex(&at, &address) || !(at = scan_direction(at, &kind, &stated)))
        return NULL;
    return builder_bare(&reader->builder, 0, kind, 0, address) ? at : NULL;
}

/* Bare addresses, or ones that may be decimal, are more likely a plain list. */
static bool start_memory(struct reader *reader, struct error *error) {
    (void)error;
    TEXT_FOR_SAMPLE(line, reader->input) {
        const char *digits = scan_past(line, SCAN_SEPARATORS), *at = digits;
        uint64_t address;
        enum access_kind kind;
        bool stated;
        if (scan_hex(&at, &address) && scan_direction(at, &kind, &stated) && stated && scan_shows_hex(digits))
            return true;
    }
    reader->text.fit = FIT_LOOSE;
    return true;
}

static ALWAYS_INLINE const char *parse_load_store(struct reader *reader, const char *line) {
    const char *at = scan_past(line, SCAN_SEPARATORS);
    uint64_t word = input_number((const uint8_t *)at, 2) | 0x2020, address;
    bool loads = word == ('l' | 'd' << 8), stores = word == ('s' | 't' << 8);
    at += 2;
    if (!(loads | stores) || !scan_separator(&at) || !scan_number(&at, &address) || !(at = scan_finish(at)))
        return NULL;
    return builder_bare(&reader->builder, 0, stores ? ACCESS_STORE : ACCESS_LOAD, 0, address) ? at : NULL;
}

struct cpu_line {
    uint64_t bubbles, address, write_back;
    enum access_kind kind;
    bool has_third_field;
};

struct cpu_trace {
    uint64_t added;                               /* how many of a line's instructions a full builder has taken */
    struct instruction bubbles[MAX_BLOCK_LENGTH]; /* all zero, and shared by every run of them */
};

static ALWAYS_INLINE const char *scan_cpu_line(const char *line, bool filtered, struct cpu_line *fields) {
    const char *at = scan_past(line, SCAN_SEPARATORS);
    if (!scan_decimal(&at, &fields->bubbles) || !scan_separator(&at) || !scan_number(&at, &fields->address))
        return NULL;
    if (!filtered)
        return scan_direction(at, &fields->kind, &fields->has_third_field);
    fields->kind = ACCESS_LOAD;
    fields->has_third_field = scan_separator(&at) && scan_number(&at, &fields->write_back);
    return scan_finish(at);
}

static ALWAYS_INLINE const char *parse_cpu_line(struct reader *reader, const char *line, bool filtered) {
    struct cpu_trace *trace = reader->state;
    struct builder *builder = &reader->builder;
    struct cpu_line fields = {0};
    const char *next = scan_cpu_line(line, filtered, &fields);
    if (!next)
        return NULL;
    if (fields.bubbles > UINT32_MAX)
        return text_complain(reader, "the count of instructions is above the limit of 4294967295");
    if (reader->text.trial)
        fields.bubbles = 0; /* they could fill millions of batches */
    while (trace->added < fields.bubbles) {
        uint8_t length = min_u64(fields.bubbles - trace->added, MAX_BLOCK_LENGTH);
        if (!builder_begin_block(builder))
            return NULL;
        *builder_last_block(builder) = (struct block){.code = trace->bubbles, .id = length, .length = length};
        trace->added += length;
    }
    if (trace->added == fields.bubbles) {
        struct instruction *instruction = builder_instruction(builder, 0, 0);
        if (!instruction)
            return NULL;
        instruction->op = OP_MOVE;
        builder_operand(builder, fields.kind, 0, fields.address);
        trace->added++;
    }
    if (filtered && fields.has_third_field && !builder_bare(builder, 0, ACCESS_STORE, 0, fields.write_back))
        return NULL;
    trace->added = 0;
    return next;
}

static ALWAYS_INLINE const char *parse_filtered(struct reader *reader, const char *line) {
    return parse_cpu_line(reader, line, true);
}

static ALWAYS_INLINE const char *parse_unfiltered(struct reader *reader, const char *line) {
    return parse_cpu_line(reader, line, false);
}

/* Two columns are a filtered trace, unless the second is so small that they are more likely addresses and sizes. */
static bool start_cpu(struct reader *reader, struct error *error) {
    (void)error;
    bool filtered = reader->format == &format_ramulator_cpu, has_letters = false;
    uint64_t most_bubbles = 0, highest_address = 0;
    TEXT_FOR_SAMPLE(line, reader->input) {
        struct cpu_line fields = {0};
        if (!scan_cpu_line(line, filtered, &fields))
            continue;
        most_bubbles = max_u64(most_bubbles, fields.bubbles);
        highest_address = max_u64(highest_address, fields.address);
        has_letters |= !filtered && fields.has_third_field;
    }
    if (!filtered && !has_letters)
        reader->text.fit = FIT_POOR;
    else if (highest_address <= MAX_ACCESS_SIZE && most_bubbles > DIN_LABEL_MAX)
        reader->text.fit = FIT_LOOSE;
    return true;
}

static bool excuse_coordinates(const struct input *input, struct error *error) {
    const char *at = (const char *)input->next;
    if (!scan_text(&at, "r ") && !scan_text(&at, "w "))
        return true;
    size_t count = 0;
    for (uint64_t coordinate; scan_count(&at, &coordinate); scan_char(&at, ','))
        count++;
    return count < COORDINATES_MIN || !scan_finish(at) ||
           error_set(error,
                     "%s: this Ramulator 2 ReadWriteTrace holds DRAM coordinates, not addresses; give a trace of "
                     "addresses, such as a LoadStoreTrace",
                     input->name);
}

static bool read_memory(struct reader *reader, struct error *error) {
    return text_read(reader, parse_memory, error);
}

static bool read_load_store(struct reader *reader, struct error *error) {
    return text_read(reader, parse_load_store, error);
}

static bool read_filtered(struct reader *reader, struct error *error) {
    return text_read(reader, parse_filtered, error);
}

static bool read_unfiltered(struct reader *reader, struct error *error) {
    return text_read(reader, parse_unfiltered, error);
}

const struct format format_ramulator = {
    .name = "ramulator",
    .alias = "ramulator-memory",
    .facts = TRACE_HAS_ADDRESSES | TRACE_IS_FILTERED,
    .excuse = excuse_coordinates,
    .start = start_memory,
    .read = read_memory,
    .shape = "0xADDRESS R|W",
};

const struct format format_ramulator_loadstore = {
    .name = "ramulator-loadstore",
    .facts = TRACE_HAS_ADDRESSES | TRACE_IS_FILTERED,
    .read = read_load_store,
    .shape = "LD|ST ADDRESS",
};

const struct format format_ramulator_cpu = {
    .name = "ramulator-cpu",
    .state_size = sizeof(struct cpu_trace),
    .facts = TRACE_HAS_INSTRUCTIONS | TRACE_HAS_ADDRESSES | TRACE_IS_FILTERED,
    .start = start_cpu,
    .read = read_filtered,
    .shape = "COUNT READ-ADDRESS [WRITE-BACK-ADDRESS]",
};

const struct format format_ramulator_unfiltered = {
    .name = "ramulator-unfiltered",
    .state_size = sizeof(struct cpu_trace),
    .facts = TRACE_HAS_INSTRUCTIONS | TRACE_HAS_ADDRESSES,
    .start = start_cpu,
    .read = read_unfiltered,
    .shape = "COUNT ADDRESS R|W",
};
