/* Ramulator's traces. Memory traces are "ADDRESS R|W", or "LD|ST ADDRESS" in version 2. A CPU trace's line starts with
 * a count of instructions that make no access, and goes on to "READ [WRITE-BACK]", which have passed the caches, or
 * to an unfiltered "ADDRESS R|W". */
#include "trace/formats/text.h"

enum { DIN_LABEL_MAX = 5, COORDINATES_MIN = 4 };

/* Takes the optional letter at the end of a line. */
static ALWAYS_INLINE bool scan_direction(const char *at, enum access_kind *kind, bool *stated) {
    int letter = scan_separator(&at) ? *at | 0x20 : 0;
    *kind = letter == 'w' ? ACCESS_STORE : ACCESS_LOAD;
    if (UNLIKELY(!(*stated = (letter == 'r') | (letter == 'w'))))
        return scan_is_done(at);
    return scan_is_done(at + 1);
}

static ALWAYS_INLINE bool parse_memory(struct reader *reader, const char *line) {
    const char *at = scan_past(line, SCAN_SEPARATORS);
    uint64_t address;
    enum access_kind kind;
    bool stated;
    if (!scan_hex(&at, &address) || !scan_direction(at, &kind, &stated))
        return false;
    return builder_bare(&reader->builder, 0, kind, 0, address);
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

static ALWAYS_INLINE bool parse_load_store(struct reader *reader, const char *line) {
    const char *at = scan_past(line, SCAN_SEPARATORS);
    uint64_t word = input_number((const uint8_t *)at, 2) | 0x2020, address;
    bool loads = word == ('l' | 'd' << 8), stores = word == ('s' | 't' << 8);
    at += 2;
    if (!(loads | stores) || !scan_separator(&at) || !scan_number(&at, &address) || !scan_is_done(at))
        return false;
    return builder_bare(&reader->builder, 0, stores ? ACCESS_STORE : ACCESS_LOAD, 0, address);
}

struct cpu_line {
    uint64_t bubbles, address, write_back;
    enum access_kind kind;
    bool has_third_field;
};

/* A line's last block is a tail of one of these runs, each of plain instructions and then one access. */
struct cpu_trace {
    uint64_t added; /* how many of a line's instructions a full builder has taken */
    struct instruction runs[ACCESS_STORE + 1][MAX_BLOCK_LENGTH], write_back;
    struct block bubbles;
};

enum { ID_BUBBLES = 2 * MAX_BLOCK_LENGTH + 1, ID_WRITE_BACK, BUBBLES_PER_BLOCK = MAX_BLOCK_LENGTH - 1 };

static ALWAYS_INLINE bool add_access(struct builder *builder, const struct instruction *code, uint8_t length,
                                     uint32_t id, uint64_t address) {
    if (!builder_block(builder, (struct block){.code = code, .id = id, .address_count = 1, .length = length}))
        return false;
    *builder->address++ = address;
    return true;
}

/* A count mostly has one digit or two, in no order that a branch could learn. */
static ALWAYS_INLINE bool scan_bubbles(const char **at, uint64_t *count) {
    uint64_t first = (uint8_t)((*at)[0] - '0'), second = (uint8_t)((*at)[1] - '0'), has_second = second < 10;
    if (UNLIKELY(first >= 10 || scan_is_digit((*at)[1 + has_second])))
        return scan_decimal(at, count);
    *count = first + ((9 * first + second) & -has_second);
    *at += 1 + has_second;
    return true;
}

static ALWAYS_INLINE bool scan_cpu_line(const char *line, bool filtered, struct cpu_line *fields) {
    const char *at = scan_past(line, SCAN_SEPARATORS);
    if (!scan_bubbles(&at, &fields->bubbles) || !scan_separator(&at) || !scan_number(&at, &fields->address))
        return false;
    if (!filtered)
        return scan_direction(at, &fields->kind, &fields->has_third_field);
    fields->kind = ACCESS_LOAD;
    fields->has_third_field = scan_separator(&at) && scan_number(&at, &fields->write_back);
    return scan_is_done(at);
}

static ALWAYS_INLINE bool parse_cpu_line(struct reader *reader, const char *line, bool filtered) {
    struct cpu_trace *trace = reader->state;
    struct builder *builder = &reader->builder;
    struct cpu_line fields = {0};
    if (!scan_cpu_line(line, filtered, &fields))
        return false;
    if (fields.bubbles > UINT32_MAX)
        return text_complain(reader, "the count of instructions is above the limit of 4294967295");
    if (reader->text.trial)
        fields.bubbles = 0; /* they could fill millions of batches */
    while (UNLIKELY(trace->added + BUBBLES_PER_BLOCK < fields.bubbles)) {
        uint64_t blocks =
            builder_repeat(builder, &trace->bubbles, (fields.bubbles - trace->added - 1) / BUBBLES_PER_BLOCK);
        if (!blocks)
            return false;
        trace->added += blocks * BUBBLES_PER_BLOCK;
    }
    uint8_t length = (uint8_t)(fields.bubbles + 1 - trace->added);
    if (length && !add_access(builder, &trace->runs[fields.kind][MAX_BLOCK_LENGTH - length], length,
                              fields.kind * MAX_BLOCK_LENGTH + length, fields.address))
        return false;
    if (filtered && fields.has_third_field &&
        !add_access(builder, &trace->write_back, 1, ID_WRITE_BACK, fields.write_back)) {
        trace->added = fields.bubbles + 1;
        return false;
    }
    trace->added = 0;
    return true;
}

static ALWAYS_INLINE bool parse_filtered(struct reader *reader, const char *line) {
    return parse_cpu_line(reader, line, true);
}

static ALWAYS_INLINE bool parse_unfiltered(struct reader *reader, const char *line) {
    return parse_cpu_line(reader, line, false);
}

static void make_runs(struct cpu_trace *trace) {
    for (enum access_kind kind = ACCESS_LOAD; kind <= ACCESS_STORE; kind++)
        trace->runs[kind][MAX_BLOCK_LENGTH - 1] =
            (struct instruction){.op = OP_MOVE, .operand_count = 1, .operands = {{.kind = kind}}};
    trace->write_back = trace->runs[ACCESS_STORE][MAX_BLOCK_LENGTH - 1];
    trace->write_back.flags = INSTRUCTION_BARE;
    trace->bubbles = (struct block){.code = trace->runs[0], .id = ID_BUBBLES, .length = BUBBLES_PER_BLOCK};
}

/* Two columns are a filtered trace, unless the second is so small that they are more likely addresses and sizes. */
static bool start_cpu(struct reader *reader, struct error *error) {
    (void)error;
    make_runs(reader->state);
    bool filtered = reader->format == &format_ramulator_cpu, has_letters = false;
    uint64_t most_bubbles = 0, highest_address = 0;
    TEXT_FOR_SAMPLE(line, reader->input) {
        struct cpu_line fields = {0};
        if (!scan_cpu_line(line, filtered, &fields))
            continue;
        most_bubbles = max_u64(most_bubbles, fields.bubbles);
        highest_address = max_u64(highest_address, fields.address);
        has_letters |= !filtered && fields.has_third_field;
        if (highest_address > MAX_ACCESS_SIZE && (filtered || has_letters))
            break;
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
    return count < COORDINATES_MIN || !scan_is_done(at) ||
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
