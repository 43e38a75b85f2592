/* DRAMSys's STL traces: "CYCLE: [(LENGTH)] read|write ADDRESS [DATA]". In a relative one, which DRAMSys knows only by
 * the ending .rstl, a cycle counts from the request before. */
#include "trace/formats/text.h"

#include <fnmatch.h>

struct dramsys {
    uint64_t origin; /* of the next cycle */
    bool relative;
};

static const struct text_word commands[] = {{"read", ACCESS_LOAD}, {"write", ACCESS_STORE}, {NULL, TEXT_UNKNOWN}};

static ALWAYS_INLINE bool parse_line(struct reader *reader, const char *line) {
    struct dramsys *trace = reader->state;
    const char *at = scan_past(line, SCAN_SEPARATORS);
    uint64_t cycle, length = 0, address, data;
    if (!scan_decimal(&at, &cycle) || !scan_char(&at, ':'))
        return false;
    scan_separator(&at);
    if (scan_char(&at, '(') && !(scan_count(&at, &length) && scan_char(&at, ')') && scan_separator(&at)))
        return false;
    int kind = text_word(reader, commands, &at);
    if (kind == TEXT_UNKNOWN || !scan_separator(&at) || !scan_hex(&at, &address))
        return false;
    if (scan_separator(&at))
        while (scan_hex(&at, &data)) /* of any length */
            continue;
    if (!scan_is_done(at) || __builtin_add_overflow(cycle, trace->origin, &cycle) ||
        !text_reference(reader, kind, address, length, 0))
        return false;
    builder_time(&reader->builder, cycle);
    trace->origin = trace->relative ? cycle : 0;
    return true;
}

static bool read_lines(struct reader *reader, struct error *error) {
    return text_read(reader, parse_line, error);
}

static bool start(struct reader *reader, struct error *error) {
    (void)error;
    bool relative = reader->format == &format_dramsys_relative;
    ((struct dramsys *)reader->state)->relative = relative;
    if (relative != (fnmatch("*.rstl?(.*)", reader->input->name, FNM_EXTMATCH | FNM_CASEFOLD) == 0))
        reader->text.fit = FIT_NONE;
    return true;
}

#define DRAMSYS_FORMAT                                                                                                 \
    .state_size = sizeof(struct dramsys),                                                                              \
    .facts = TRACE_HAS_ADDRESSES | TRACE_HAS_SIZES | TRACE_HAS_TIMES | TRACE_IS_FILTERED,                              \
    .sampled_facts = TRACE_HAS_SIZES, .start = start, .read = read_lines,                                              \
    .shape = "CYCLE: [(LENGTH)] read|write ADDRESS [DATA]"

const struct format format_dramsys = {DRAMSYS_FORMAT, .name = "dramsys", .alias = "stl"};
const struct format format_dramsys_relative = {DRAMSYS_FORMAT, .name = "dramsys-relative", .alias = "rstl"};
