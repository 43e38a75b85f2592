/* Pin's pinatrace: "IP: R|W ADDRESS", perhaps with "SIZE VALUE", and in edited copies "; TID: N". Instructions that
 * make no access are absent, so the records are bare. */
#include "trace/formats/sample.h"

/* printf's %p. */
static ALWAYS_INLINE bool scan_pointer(const char **at, uint64_t *value) {
    if (LIKELY(scan_hex(at, value)))
        return true;
    *value = 0;
    return scan_text(at, "(nil)");
}

struct tail {
    uint64_t size, thread_id;
    bool has_thread;
};

static ALWAYS_INLINE bool scan_tail(const char *at, struct tail *tail) {
    if (scan_is_one_of(*at, SCAN_LINE_ENDS))
        return true;
    if (scan_separator(&at) && scan_count(&at, &tail->size) && scan_separator(&at)) {
        uint64_t value;
        while (scan_hex(&at, &value)) /* of any length */
            at = scan_past(at, SCAN_SEPARATORS);
    }
    if ((*at | 0x20) == 't' && (scan_text(&at, "TID") || scan_text(&at, "thread"))) {
        at = scan_past(at + (*at == ':' || *at == '='), SCAN_BLANKS);
        if (!(tail->has_thread = scan_decimal(&at, &tail->thread_id)))
            return false;
    }
    return scan_is_done(at);
}

static ALWAYS_INLINE bool parse_line(struct reader *reader, const char *line) {
    const char *at = scan_past(line, SCAN_SEPARATORS);
    uint64_t pc, address;
    if (!scan_hex(&at, &pc) || !scan_char(&at, ':'))
        return false;
    scan_separator(&at);
    int letter = *at++ | 0x20;
    struct tail tail = {0};
    if (((letter != 'r') & (letter != 'w')) || !scan_separator(&at) || !scan_pointer(&at, &address) ||
        !scan_tail(at, &tail))
        return false;
    if (tail.has_thread) {
        if (UNLIKELY(!reader->records))
            reader->keeps_thread_ids = !tail.thread_id; /* Pin's own ids count from 0 */
        if (!text_thread(reader, tail.thread_id))
            return false;
    }
    return text_reference(reader, letter == 'w' ? ACCESS_STORE : ACCESS_LOAD, address, tail.size, pc);
}

static bool read_lines(struct reader *reader, struct error *error) {
    return text_read(reader, parse_line, error);
}

/* "1: R 0x40" starts with a core. */
static enum fit judge(const struct sample *sample, enum fit fit) {
    return sample_is_tiny(&sample->columns[0]) ? FIT_NONE : fit;
}

const struct format format_pinatrace = {
    .name = "pinatrace",
    .alias = "pin",
    .facts = TRACE_HAS_PCS | TRACE_HAS_ADDRESSES | TRACE_HAS_SIZES,
    .sampled_facts = TRACE_HAS_SIZES,
    .threaded = true,
    .read = read_lines,
    .shape = "IP: R|W ADDRESS [SIZE VALUE]",
    .judge = judge,
};
