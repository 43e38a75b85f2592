/* USIMM, of the Memory Scheduling Championship: "COUNT R ADDRESS PC" or "COUNT W ADDRESS", the requests that left the
 * last cache, each after a count of other instructions. DRAM has no use for the PC, so it is left out. */
#include "trace/formats/gaps.h"
#include "trace/formats/sample.h"

static ALWAYS_INLINE bool parse_line(struct reader *reader, const char *line) {
    const char *at = scan_past(line, SCAN_SEPARATORS);
    uint64_t count, address, pc;
    if (!gaps_scan_count(&at, &count) || !scan_separator(&at))
        return false;
    int letter = *at++ | 0x20;
    if (((letter != 'r') & (letter != 'w')) || !scan_separator(&at) || !scan_hex(&at, &address))
        return false;
    if (letter == 'r' && scan_separator(&at))
        scan_hex(&at, &pc);
    return scan_is_done(at) && gaps_add(reader, count, letter == 'w' ? ACCESS_STORE : ACCESS_LOAD, address, NULL);
}

static bool read_lines(struct reader *reader, struct error *error) {
    return text_read(reader, parse_line, error);
}

static bool start(struct reader *reader, struct error *error) {
    (void)error;
    gaps_start(reader->state);
    return true;
}

/* Only the PCs, which reads have and writes lack, tell these lines from those of a multiprocessor list. */
static enum fit judge(const struct sample *sample, enum fit fit) {
    const struct sample_column *pcs = &sample->columns[3];
    bool on_reads =
        2 * pcs->on_loads > sample->loads && 2 * (pcs->rows - pcs->on_loads) <= sample->rows - sample->loads;
    return on_reads && sample_has_addresses(pcs) && !sample_has_sizes(sample, 3) ? fit : FIT_NONE;
}

const struct format format_usimm = {
    .name = "usimm",
    .state_size = sizeof(struct gaps),
    .facts = TRACE_HAS_INSTRUCTIONS | TRACE_HAS_ADDRESSES | TRACE_IS_FILTERED,
    .start = start,
    .read = read_lines,
    .judge = judge,
    .shape = "COUNT R ADDRESS PC, or COUNT W ADDRESS",
};
