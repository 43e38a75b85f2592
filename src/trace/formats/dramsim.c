/* DRAMsim3 and DRAMSim2: "ADDRESS OPERATION CYCLE", the requests that reach a memory controller. */
#include "trace/formats/sample.h"

enum { WRITES = 1, ABBREVIATED = 2, UNKNOWN = 4 };

/* DRAMsim3 takes any word that it does not know for a read, even W. Here W writes, and other words are errors. */
static const struct text_word operations[] = {
    {"READ", 0},
    {"WRITE", WRITES},
    {"IFETCH", 0},
    {"P_MEM_RD", 0},
    {"P_MEM_WR", WRITES},
    {"P_FETCH", 0},
    {"P_LOCK_RD", 0},
    {"P_LOCK_WR", 0},
    {"BOFF", WRITES},
    {"R", ABBREVIATED},
    {"W", ABBREVIATED | WRITES},
    {NULL, UNKNOWN},
};

static ALWAYS_INLINE bool parse_line(struct reader *reader, const char *line) {
    const char *at = scan_past(line, SCAN_SEPARATORS);
    uint64_t address, cycle;
    if (!scan_hex(&at, &address) || !scan_separator(&at))
        return false;
    int operation = text_word(reader, operations, &at);
    if (operation == UNKNOWN || !scan_separator(&at) || !scan_decimal(&at, &cycle) || !scan_is_done(at) ||
        !builder_bare(&reader->builder, 0, operation & WRITES ? ACCESS_STORE : ACCESS_LOAD, 0, address))
        return false;
    builder_time(&reader->builder, cycle);
    if (UNLIKELY(operation & ABBREVIATED))
        reader->text.fit = FIT_LOOSE;
    return true;
}

static bool read_lines(struct reader *reader, struct error *error) {
    return text_read(reader, parse_line, error);
}

/* "0 READ 4096" starts with a core, and "0x40 READ 8" ends with a size. A clock seldom goes back. */
static enum fit judge(const struct sample *sample, enum fit fit) {
    const struct sample_column *cycles = &sample->columns[2];
    const struct sample_column *first = &sample->columns[0];
    if (sample_precedes_addresses(sample, 0) || (sample_has_cores(first) && first->highest) ||
        cycles->hex > cycles->rows / 2)
        return FIT_NONE;
    bool has_sizes = cycles->rows && cycles->powers == cycles->rows && cycles->rises + 1 < cycles->rows;
    return has_sizes || (cycles->falls > 1 && 4 * cycles->falls > cycles->rows) ? FIT_POOR : fit;
}

const struct format format_dramsim = {
    .name = "dramsim3",
    .alias = "dramsim",
    .facts = TRACE_HAS_ADDRESSES | TRACE_HAS_TIMES | TRACE_IS_FILTERED,
    .read = read_lines,
    .judge = judge,
    .shape = "ADDRESS READ|WRITE CYCLE",
};
