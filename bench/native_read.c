/* Usage: native_read TRACE   Prints the CPU nanoseconds per instruction of reading a native trace, then of writing it
 * again. The least of a few rounds counts. */
#include "trace/sink.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { ROUNDS = 5 };

static void check(bool done, const struct error *error) {
    if (!done) {
        fprintf(stderr, "%s\n", error->message);
        exit(1);
    }
}

static double nanoseconds_per_unit(const char *path, bool write) {
    struct error error;
    clock_t start = clock();
    struct trace_source *source = trace_open(path, NULL, &error);
    check(source, &error);
    if (write) {
        struct trace_sink *sink = trace_create("/dev/null", NULL, &source->info, NULL, &error);
        check(sink && trace_copy(source, sink, NULL, NULL, &error), &error);
        sink->ops->close(sink);
    }
    for (struct batch batch = {0}; batch.marker.kind != MARKER_END;)
        check(trace_next(source, &batch, &error), &error);
    double units = (double)source->info.length;
    trace_close(source);
    return ratio((double)(clock() - start) * 1e9 / CLOCKS_PER_SEC, units);
}

static double least(const char *path, bool write) {
    double best = nanoseconds_per_unit(path, write);
    for (int round = 1; round < ROUNDS; round++) {
        double cost = nanoseconds_per_unit(path, write);
        best = cost < best ? cost : best;
    }
    return best;
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fputs("Usage: native_read TRACE\n", stderr);
        return 2;
    }
    double reading = least(argv[1], false);
    printf("%.2f %.2f\n", reading, least(argv[1], true) - reading);
    return 0;
}
