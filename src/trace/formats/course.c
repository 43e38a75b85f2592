/* Two forms that many courses on caches hand out. In both, 0 is a load, 1 is a store and addresses are hex.
 * "# LABEL ADDRESS COUNT" counts the instructions since the last access, this one included.
 * "LABEL 0xVALUE" has a third label, 2, for cycles of other work; each cycle becomes an instruction. */
#include "trace/formats/gaps.h"

enum { LABEL_WORK = 2 };

static ALWAYS_INLINE bool scan_label_and_value(const char **at, unsigned *label, uint64_t *value) {
    *label = (uint8_t)(*(*at)++ - '0');
    return *label <= LABEL_WORK && scan_separator(at) && scan_hex(at, value);
}

static ALWAYS_INLINE bool parse_hash(struct reader *reader, const char *line) {
    const char *at = scan_past(line, SCAN_SEPARATORS);
    if (!scan_char(&at, '#') || !scan_separator(&at) || !scan_is_digit(*at))
        return false;
    unsigned label;
    uint64_t address, count;
    if (!scan_label_and_value(&at, &label, &address) || label == LABEL_WORK || !scan_separator(&at) ||
        !gaps_scan_count(&at, &count) || !scan_is_done(at))
        return text_complain(reader, "a record is # 0|1 ADDRESS COUNT"); /* or it would pass for a comment */
    return gaps_add(reader, count - (count > 0), label ? ACCESS_STORE : ACCESS_LOAD, address, NULL);
}

static ALWAYS_INLINE bool parse_work(struct reader *reader, const char *line) {
    const char *at = scan_past(line, SCAN_SEPARATORS);
    unsigned label;
    uint64_t value;
    if (!scan_label_and_value(&at, &label, &value) || !scan_is_done(at))
        return false;
    return label == LABEL_WORK ? gaps_add_plain(reader, value)
                               : gaps_add(reader, 0, label ? ACCESS_STORE : ACCESS_LOAD, value, NULL);
}

static bool read_hash(struct reader *reader, struct error *error) {
    return text_read(reader, parse_hash, error);
}

static bool read_work(struct reader *reader, struct error *error) {
    return text_read(reader, parse_work, error);
}

static bool start_hash(struct reader *reader, struct error *error) {
    (void)error;
    gaps_start(reader->state);
    return true;
}

/* In din, label 2 is a fetch. Fetches follow one another through memory; amounts of work are small and do not. */
static bool start_work(struct reader *reader, struct error *error) {
    enum { WORK_MAX = 4095, INSTRUCTION_MAX = 15 };
    uint64_t lines = 0, amounts = 0, steps = 0, accesses = 0, last = 0;
    TEXT_FOR_SAMPLE(line, reader->input) {
        const char *at = scan_past(line, SCAN_SEPARATORS);
        unsigned label;
        uint64_t value;
        if (!scan_label_and_value(&at, &label, &value))
            continue;
        accesses += label != LABEL_WORK;
        if (label == LABEL_WORK) {
            steps += lines++ && value - last - 1 < INSTRUCTION_MAX;
            amounts += value <= WORK_MAX;
            last = value;
        }
    }
    bool is_work = 2 * amounts > lines && 2 * steps + 1 < lines && lines <= accesses + 1;
    reader->text.fit = is_work ? FIT_CERTAIN : FIT_NONE;
    return start_hash(reader, error);
}

const struct format format_course_hash = {
    .name = "course-hash",
    .state_size = sizeof(struct gaps),
    .facts = TRACE_HAS_INSTRUCTIONS | TRACE_HAS_ADDRESSES,
    .start = start_hash,
    .read = read_hash,
    .shape = "# 0|1 ADDRESS COUNT",
};

const struct format format_course_work = {
    .name = "course-work",
    .state_size = sizeof(struct gaps),
    .facts = TRACE_HAS_INSTRUCTIONS | TRACE_HAS_ADDRESSES,
    .start = start_work,
    .read = read_work,
    .shape = "0|1 0xADDRESS, or 2 0xCYCLES",
};
