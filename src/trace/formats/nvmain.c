/* NVMain: "CYCLE R|W ADDRESS DATA [OLD-DATA] THREAD", after a line such as "NVMV1". Its cycles are the CPU's, whose
 * rate is in NVMain's configuration and not in the trace. DRAM knows neither data nor threads. */
#include "trace/formats/sample.h"

#define CPU_HERTZ UINT64_C(2000000000) /* as in most of the configurations that come with NVMain */

enum { DATA_DIGITS_MIN = 8 };

static ALWAYS_INLINE bool scan_data(const char **at) {
    const char *start = *at;
    for (uint64_t part; scan_hex(at, &part);)
        continue;
    return *at - start >= DATA_DIGITS_MIN && scan_separator(at);
}

static ALWAYS_INLINE bool parse_line(struct reader *reader, const char *line) {
    const char *at = scan_past(line, SCAN_SEPARATORS);
    uint64_t cycle, address, thread;
    if (!scan_decimal(&at, &cycle) || !scan_separator(&at))
        return false;
    int letter = *at++ | 0x20;
    if (((letter != 'r') & (letter != 'w')) || !scan_separator(&at) || !scan_hex(&at, &address) ||
        !scan_separator(&at) || !scan_data(&at))
        return false;
    const char *after_old_data = at;
    if (scan_data(&after_old_data))
        at = after_old_data;
    if (!scan_count(&at, &thread) || !scan_is_done(at) ||
        !builder_bare(&reader->builder, 0, letter == 'w' ? ACCESS_STORE : ACCESS_LOAD, 0, address))
        return false;
    builder_time(&reader->builder, cycle);
    return true;
}

static bool read_lines(struct reader *reader, struct error *error) {
    return text_read(reader, parse_line, error);
}

static bool expects(struct reader *reader, const char *line) {
    const char *at = scan_past(line, SCAN_SEPARATORS);
    uint64_t version;
    if (!scan_text(&at, "NVMV") || !scan_count(&at, &version) || !scan_is_done(at))
        return false;
    reader->text.fit = FIT_CERTAIN;
    return true;
}

static bool start(struct reader *reader, struct error *error) {
    (void)error;
    reader->source.info.times_per_second = CPU_HERTZ;
    warnings_add(reader->options.warnings,
                 "%s: its times were read as cycles of a 2 GHz CPU; if they are DRAM clocks, give --from "
                 "list-filtered:cycle,kind,address",
                 reader->input->name);
    return true;
}

/* With no version line, the first number must behave like a clock, and stores must have the data too. */
static enum fit judge(const struct sample *sample, enum fit fit) {
    bool runs_on = 8 * sample->columns[0].falls <= sample->rows,
         has_data = 8 * sample->columns[4].rows >= 7 * sample->rows;
    return fit == FIT_CERTAIN || (runs_on && has_data) ? fit : FIT_NONE;
}

const struct format format_nvmain = {
    .name = "nvmain",
    .facts = TRACE_HAS_ADDRESSES | TRACE_HAS_TIMES | TRACE_IS_FILTERED,
    .start = start,
    .read = read_lines,
    .expects = expects,
    .judge = judge,
    .shape = "CYCLE R|W ADDRESS DATA [OLD-DATA] THREAD",
};
