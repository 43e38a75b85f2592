/* Usage: parse FILE   Reads a text trace with strata's reader and with a plain fgets and sscanf loop. It prints the
 * format and the least CPU seconds of each, and fails unless both saw the same addresses. */
#include "trace/source.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { ROUNDS = 5 };

/* Each gives the sum of a line's data addresses. */
static uint64_t scan_lackey(const char *line) {
    char kind;
    uint64_t address, size;
    return sscanf(line, " %c %" SCNx64 ",%" SCNu64, &kind, &address, &size) == 3 && kind != 'I' ? address : 0;
}

static uint64_t scan_din(const char *line) {
    uint64_t label, address;
    return sscanf(line, "%" SCNx64 " %" SCNx64, &label, &address) == 2 && label != 2 ? address : 0;
}

static uint64_t scan_xdin(const char *line) {
    char kind;
    uint64_t address, size;
    return sscanf(line, " %c %" SCNx64 " %" SCNx64, &kind, &address, &size) == 3 && kind != 'i' ? address : 0;
}

static uint64_t scan_pinatrace(const char *line) {
    char kind;
    uint64_t pc, address;
    return sscanf(line, "%" SCNx64 ": %c %" SCNx64, &pc, &kind, &address) == 3 ? address : 0;
}

static uint64_t scan_dramsim(const char *line) {
    char kind[16];
    uint64_t address, cycle;
    return sscanf(line, "%" SCNx64 " %15s %" SCNu64, &address, kind, &cycle) == 3 ? address : 0;
}

static uint64_t scan_ramulator(const char *line) {
    char kind;
    uint64_t address;
    return sscanf(line, "%" SCNx64 " %c", &address, &kind) == 2 ? address : 0;
}

static uint64_t scan_ramulator_cpu(const char *line) {
    uint64_t count, read, written = 0;
    return sscanf(line, "%" SCNu64 " %" SCNu64 " %" SCNu64, &count, &read, &written) >= 2 ? read + written : 0;
}

static uint64_t scan_list(const char *line) {
    char kind[16];
    uint64_t address, size, pc;
    return sscanf(line, "%" SCNx64 ",%15[^,],%" SCNu64 ",%" SCNx64, &address, kind, &size, &pc) == 4 ? address : 0;
}

static uint64_t scan_spike(const char *line) {
    uint64_t hart, privilege, pc, encoding, address;
    if (sscanf(line, "core %" SCNu64 ": %" SCNu64 " %" SCNx64 " (%" SCNx64 ")", &hart, &privilege, &pc, &encoding) != 4)
        return 0;
    const char *access = strstr(line, "mem");
    return access && sscanf(access, "mem %" SCNx64, &address) == 1 ? address : 0;
}

static const struct plain_reader {
    const char *format;
    uint64_t (*scan)(const char *line);
} plain_readers[] = {
    {"lackey", scan_lackey},
    {"din", scan_din},
    {"xdin", scan_xdin},
    {"pinatrace", scan_pinatrace},
    {"dramsim3", scan_dramsim},
    {"ramulator", scan_ramulator},
    {"ramulator-cpu", scan_ramulator_cpu},
    {"list", scan_list},
    {"spike", scan_spike},
};

static _Noreturn void fail(const char *message) {
    fprintf(stderr, "%s\n", message);
    exit(1);
}

static uint64_t read_plainly(const char *path, const char *format) {
    const struct plain_reader *reader = plain_readers;
    while (strcmp(reader->format, format) != 0)
        if (++reader == plain_readers + COUNT_OF(plain_readers))
            fail("there is no sscanf loop for this format");
    FILE *file = fopen(path, "r");
    if (!file)
        fail("cannot open the file");
    uint64_t sum = 0;
    for (char line[4096]; fgets(line, sizeof line, file);)
        sum += reader->scan(line);
    fclose(file);
    return sum;
}

static uint64_t read_trace(const char *path, const char **format) {
    struct error error;
    struct trace_source *source = trace_open(path, NULL, &error);
    if (!source)
        fail(error.message);
    uint64_t sum = 0;
    struct batch batch;
    do {
        if (!trace_next(source, &batch, &error))
            fail(error.message);
        for (size_t i = 0; i < batch.address_count; i++)
            sum += batch.addresses[i];
    } while (batch.marker.kind != MARKER_END);
    *format = source->format;
    trace_close(source);
    return sum;
}

int main(int argc, char **argv) {
    if (argc != 2)
        fail("usage: parse FILE");
    const char *format;
    uint64_t ours = UINT64_MAX, plain = UINT64_MAX;
    for (int round = 0; round < ROUNDS; round++) {
        clock_t start = clock();
        uint64_t sum = read_trace(argv[1], &format);
        clock_t middle = clock();
        if (read_plainly(argv[1], format) != sum)
            fail("the two readers saw different addresses");
        ours = min_u64(ours, (uint64_t)(middle - start));
        plain = min_u64(plain, (uint64_t)(clock() - middle));
    }
    printf("%s %f %f\n", format, (double)ours / CLOCKS_PER_SEC, (double)plain / CLOCKS_PER_SEC);
    return 0;
}
