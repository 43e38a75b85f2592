/* The formats that list memory references, one to a line: Dinero's two text forms, and CSV. */
#include "trace/writers/exporter.h"

#include <string.h>

enum { FETCH = ACCESS_KIND_COUNT };

struct reference {
    unsigned kind; /* enum access_kind, or FETCH */
    uint64_t address, size, pc;
    const uint64_t *time;
};

typedef char *reference_writer(struct export_state *state, struct reference reference, char *out);

static ALWAYS_INLINE char *write_references(struct export_state *state, const struct export_record *record,
                                            reference_writer *write, char *out) {
    const struct instruction *code = record->code;
    if (!(code->flags & INSTRUCTION_BARE) && (state->info.facts & TRACE_HAS_PCS))
        out = write(state, (struct reference){FETCH, code->pc, code->length, code->pc, NULL}, out);
    for (unsigned i = 0; i < code->operand_count; i++) {
        struct reference reference = {code->operands[i].kind, record->addresses[i], code->operands[i].size, code->pc,
                                      record->times ? &record->times[i] : NULL};
        if (reference.kind == ACCESS_MODIFY) {
            reference.kind = ACCESS_LOAD;
            out = write(state, reference, out);
            reference.kind = ACCESS_STORE;
        }
        out = write(state, reference, out);
    }
    return out;
}

static const uint8_t dinero_labels[] = {
    [ACCESS_LOAD] = 0, [ACCESS_STORE] = 1, [FETCH] = 2, [ACCESS_MISC] = 3, [ACCESS_CLEAN] = 4, [ACCESS_INVALIDATE] = 5};

static bool is_maintenance(struct reference reference) {
    return reference.kind == ACCESS_CLEAN || reference.kind == ACCESS_INVALIDATE;
}

static char *lose(struct export_state *state, char *out) {
    state->lost_accesses++;
    return out;
}

static char *write_din_line(struct export_state *state, struct reference reference, char *out) {
    bool of_whole_cache = is_maintenance(reference) && !reference.size; /* only the extended form can say it */
    if (of_whole_cache || reference.kind == ACCESS_PREFETCH)
        return lose(state, out);
    *out++ = (char)('0' + dinero_labels[reference.kind]);
    *out++ = ' ';
    return stpcpy(export_digits(out, reference.address, 16), "\n");
}

/* An access of unknown size takes one byte, so that it never spans two lines. */
static char *write_xdin_line(struct export_state *state, struct reference reference, char *out) {
    if (reference.kind == ACCESS_PREFETCH)
        return lose(state, out);
    *out++ = "rwimcv"[dinero_labels[reference.kind]];
    *out++ = ' ';
    out = stpcpy(export_digits(out, reference.address, 16), " ");
    return stpcpy(export_digits(out, reference.size || is_maintenance(reference) ? reference.size : 1, 16), "\n");
}

static char *write_csv_line(struct export_state *state, struct reference reference, char *out) {
    static const char *const kinds[] = {
        [ACCESS_LOAD] = ",R", [ACCESS_STORE] = ",W", [ACCESS_PREFETCH] = ",P", [ACCESS_MISC] = ",R", [FETCH] = ",I"};
    if (is_maintenance(reference))
        return lose(state, out);
    out = export_digits(stpcpy(out, "0x"), reference.address, 16);
    out = stpcpy(out, kinds[reference.kind]);
    if (state->info.facts & TRACE_HAS_SIZES)
        out = export_digits(stpcpy(out, ","), reference.size, 10);
    if (state->info.facts & TRACE_HAS_PCS)
        out = export_digits(stpcpy(out, ",0x"), reference.pc, 16);
    if (state->info.facts & TRACE_HAS_TIMES) {
        state->last_time = reference.time ? *reference.time : state->last_time;
        out = export_digits(stpcpy(out, ","), state->last_time, 10);
    }
    return stpcpy(out, state->info.facts & TRACE_IS_FILTERED ? ",1\n" : "\n");
}

static char *write_csv_heading(const struct trace_info *info, char *out) {
    out = stpcpy(out, "address,kind");
    out = stpcpy(out, info->facts & TRACE_HAS_SIZES ? ",size" : "");
    out = stpcpy(out, info->facts & TRACE_HAS_PCS ? ",pc" : "");
    out = stpcpy(out, !(info->facts & TRACE_HAS_TIMES) ? "" : info->times_per_second ? ",tick" : ",cycle");
    return stpcpy(out, info->facts & TRACE_IS_FILTERED ? ",filtered\n" : "\n");
}

static char *write_din(struct export_state *state, const struct export_record *record, char *out) {
    return write_references(state, record, write_din_line, out);
}

static char *write_xdin(struct export_state *state, const struct export_record *record, char *out) {
    return write_references(state, record, write_xdin_line, out);
}

static char *write_csv(struct export_state *state, const struct export_record *record, char *out) {
    return write_references(state, record, write_csv_line, out);
}

const struct export_format export_din = {.name = "din", .endings = {".din"}, .write = write_din};
const struct export_format export_xdin = {.name = "xdin", .endings = {".xdin"}, .write = write_xdin};
const struct export_format export_csv = {
    .name = "csv", .endings = {".csv"}, .write_heading = write_csv_heading, .write = write_csv};
