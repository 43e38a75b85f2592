/* The formats that list requests to a memory controller: DRAMsim3's and Ramulator's. */
#include "trace/writers/exporter.h"

#include <string.h>

/* DDR4-3200's, for a trace whose times are in seconds. */
static const uint64_t assumed_dram_hertz = 1600000000;

typedef char *request_writer(bool writes, uint64_t address, uint64_t clock, char *out);

static uint64_t dram_clock(const struct trace_info *info, const uint64_t *times, unsigned operand) {
    if (!times || !info->times_per_second)
        return times ? times[operand] : 0;
    return (uint64_t)((unsigned __int128)times[operand] * assumed_dram_hertz / info->times_per_second);
}

static ALWAYS_INLINE char *write_requests(struct export_state *state, const struct export_record *record,
                                          request_writer *write, char *out) {
    for (unsigned i = 0; i < record->code->operand_count; i++) {
        enum access_kind kind = record->code->operands[i].kind;
        uint64_t clock = dram_clock(&state->info, record->times, i);
        if (access_loads(kind) || kind == ACCESS_PREFETCH)
            out = write(false, record->addresses[i], clock, out);
        if (access_stores(kind))
            out = write(true, record->addresses[i], clock, out);
        state->lost_accesses += kind == ACCESS_CLEAN || kind == ACCESS_INVALIDATE;
    }
    return out;
}

static bool start(struct export_state *state, struct error *error) {
    (void)error;
    if (!(state->info.facts & TRACE_IS_FILTERED))
        warnings_add(state->warnings,
                     "%s: the trace has passed no cache, so every load and store becomes a DRAM request; a miss stream "
                     "from `strata run` holds only what reaches memory",
                     state->name);
    return true;
}

static bool start_dramsim(struct export_state *state, struct error *error) {
    if (!(state->info.facts & TRACE_HAS_TIMES))
        warnings_add(state->warnings, "%s: the trace has no times, so every request is ready at cycle 0", state->name);
    else if (state->info.times_per_second)
        warnings_add(state->warnings, "%s: times are written as cycles of a 1600 MHz clock, that of DDR4-3200",
                     state->name);
    return start(state, error);
}

static char *write_dramsim_line(bool writes, uint64_t address, uint64_t clock, char *out) {
    out = export_digits(stpcpy(out, "0x"), address, 16);
    return stpcpy(export_digits(stpcpy(out, writes ? " WRITE " : " READ "), clock, 10), "\n");
}

static char *write_ramulator_line(bool writes, uint64_t address, uint64_t clock, char *out) {
    (void)clock;
    return stpcpy(export_digits(stpcpy(out, "0x"), address, 16), writes ? " W\n" : " R\n");
}

static char *write_loadstore_line(bool writes, uint64_t address, uint64_t clock, char *out) {
    (void)clock;
    return stpcpy(export_digits(stpcpy(out, writes ? "ST 0x" : "LD 0x"), address, 16), "\n");
}

static char *write_dramsim(struct export_state *state, const struct export_record *record, char *out) {
    return write_requests(state, record, write_dramsim_line, out);
}

static char *write_ramulator(struct export_state *state, const struct export_record *record, char *out) {
    return write_requests(state, record, write_ramulator_line, out);
}

static char *write_loadstore(struct export_state *state, const struct export_record *record, char *out) {
    return write_requests(state, record, write_loadstore_line, out);
}

const struct export_format export_dramsim = {
    .name = "dramsim3", .endings = {".dramsim3"}, .start = start_dramsim, .write = write_dramsim};
const struct export_format export_ramulator = {
    .name = "ramulator", .endings = {".ramulator"}, .start = start, .write = write_ramulator};
const struct export_format export_ramulator_loadstore = {
    .name = "ramulator-loadstore", .start = start, .write = write_loadstore};
