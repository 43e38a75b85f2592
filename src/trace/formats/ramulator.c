/* Ramulator's traces. Memory traces are "ADDRESS R|W", or "LD|ST ADDRESS" in version 2. A CPU trace's line starts with
 * a count of instructions that make no access, and goes on to "READ [WRITE-BACK]", which have passed the caches, or
 * to an unfiltered "ADDRESS R|W". */
#include "trace/formats/gaps.h"
#include "trace/formats/sample.h"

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
    reader->text.fit = FIT_NONE;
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

static ALWAYS_INLINE bool scan_cpu_line(const char *line, bool filtered, struct cpu_line *fields) {
    const char *at = scan_past(line, SCAN_SEPARATORS);
    if (!gaps_scan_count(&at, &fields->bubbles) || !scan_separator(&at) || !scan_number(&at, &fields->address))
        return false;
    if (!filtered)
        return scan_direction(at, &fields->kind, &fields->has_third_field);
    fields->kind = ACCESS_LOAD;
    fields->has_third_field = scan_separator(&at) && scan_number(&at, &fields->write_back);
    return scan_is_done(at);
}

static ALWAYS_INLINE bool parse_cpu_line(struct reader *reader, const char *line, bool filtered) {
    struct cpu_line fields = {0};
    return scan_cpu_line(line, filtered, &fields) &&
           gaps_add(reader, fields.bubbles, fields.kind, fields.address,
                    filtered && fields.has_third_field ? &fields.write_back : NULL);
}

static ALWAYS_INLINE bool parse_filtered(struct reader *reader, const char *line) {
    return parse_cpu_line(reader, line, true);
}

static ALWAYS_INLINE bool parse_unfiltered(struct reader *reader, const char *line) {
    return parse_cpu_line(reader, line, false);
}

/* Two columns are a filtered trace, unless the second is so small that they are more likely addresses and sizes. */
static bool start_cpu(struct reader *reader, struct error *error) {
    (void)error;
    gaps_start(reader->state);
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
        reader->text.fit = FIT_NONE;
    else if (highest_address <= MAX_ACCESS_SIZE && most_bubbles > DIN_LABEL_MAX)
        reader->text.fit = FIT_LOOSE;
    return true;
}

/* Real counts soon grow large. A long run of small ones before hex addresses is of labels or cores. */
static enum fit judge_filtered(const struct sample *sample, enum fit fit) {
    enum { LONG_RUN = 32, SMALL_COUNT = 15 };
    const struct sample_column *counts = &sample->columns[0], *addresses = &sample->columns[1];
    bool has_labels =
        sample->rows >= LONG_RUN && counts->highest <= SMALL_COUNT && counts->falls && addresses->prefixed;
    return has_labels || sample_is_tiny(addresses) ? FIT_NONE : fit;
}

/* With counts that could be cores it ties with a list, so that the user is asked. */
static enum fit judge_unfiltered(const struct sample *sample, enum fit fit) {
    const struct sample_column *counts = &sample->columns[0];
    return sample_has_cores(counts) && counts->rises + counts->falls ? FIT_INFERRED : fit;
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
    .is_plain_list = true,
    .shape = "0xADDRESS R|W",
};

const struct format format_ramulator_loadstore = {
    .name = "ramulator-loadstore",
    .facts = TRACE_HAS_ADDRESSES | TRACE_IS_FILTERED,
    .read = read_load_store,
    .is_plain_list = true,
    .shape = "LD|ST ADDRESS",
};

const struct format format_ramulator_cpu = {
    .name = "ramulator-cpu",
    .state_size = sizeof(struct gaps),
    .facts = TRACE_HAS_INSTRUCTIONS | TRACE_HAS_ADDRESSES | TRACE_IS_FILTERED,
    .start = start_cpu,
    .read = read_filtered,
    .judge = judge_filtered,
    .shape = "COUNT READ-ADDRESS [WRITE-BACK-ADDRESS]",
};

const struct format format_ramulator_unfiltered = {
    .name = "ramulator-unfiltered",
    .state_size = sizeof(struct gaps),
    .facts = TRACE_HAS_INSTRUCTIONS | TRACE_HAS_ADDRESSES,
    .start = start_cpu,
    .read = read_unfiltered,
    .judge = judge_unfiltered,
    .shape = "COUNT ADDRESS R|W",
};
