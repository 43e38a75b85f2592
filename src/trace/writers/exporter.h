/* What the writers of other tools' formats share. A format turns one record into bytes; the exporter walks the batches,
 * buffers and compresses, and tells the user what the format could not hold. */
#pragma once

#include "base/output_kind.h"
#include "trace/sink.h"

enum { EXPORT_RECORD_MAX = 2048 }; /* the most bytes that one record may become */

/* One execution of a record. */
struct export_record {
    const struct instruction *code;
    const uint64_t *addresses;
    const uint64_t *times; /* NULL if the trace has none */
    bool taken;
};

struct export_state {
    struct trace_info info;
    const char *name; /* of the output, for messages */
    struct warnings *warnings;
    uint64_t lost_accesses, lost_registers;
    uint64_t last_time;                       /* for a format that gives fetches one too */
    uint8_t register_numbers[REGISTER_COUNT]; /* for a format that renumbers them */
};

struct export_format {
    const char *name;
    const char *endings[2]; /* of file names that ask for it */
    enum output_kind kind;  /* a trace in text, unless it says otherwise */
    bool one_thread;
    /* Optional. Refuses a trace that lacks what the format needs, or warns of it. */
    bool (*start)(struct export_state *state, struct error *error);
    /* These return the end of what they wrote. The heading is optional. */
    char *(*write_heading)(const struct trace_info *info, char *out);
    char *(*write)(struct export_state *state, const struct export_record *record, char *out);
};

#define EXPORT_FORMAT(name) extern const struct export_format export_##name;
#include "trace/writers/formats.def"
#undef EXPORT_FORMAT

struct trace_sink *exporter_create(const struct export_format *format, const char *path, const struct trace_info *info,
                                   struct warnings *warnings, struct error *error);

static inline char *export_digits(char *out, uint64_t value, unsigned base) {
    char digits[20];
    unsigned count = 0;
    do
        digits[count++] = "0123456789abcdef"[value % base];
    while (value /= base);
    while (count)
        *out++ = digits[--count];
    return out;
}
