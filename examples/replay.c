/* The library's main job: replay a trace with three sizes of first-level cache.
 *
 *     cc replay.c $(pkg-config --cflags --libs strata) -o replay
 *     ./replay TRACE */
#include <strata/strata.h>

#include <stdio.h>

static bool replay(struct strata_machine *machine, struct strata_trace *trace, const char *size,
                   struct strata_error *error) {
    strata_machine_set(machine, "l1d.size", size);
    struct strata_result *result = strata_run(machine, &trace, 1, NULL, error);
    if (!result)
        return false;
    double ipc, misses;
    if (strata_result_value(result, "ipc", &ipc) && strata_result_value(result, "l1d.misses", &misses))
        printf("%s: IPC %.4f, %.0f misses\n", size, ipc, misses);
    for (size_t i = 0; strata_result_warning(result, i); i++)
        fprintf(stderr, "warning: %s\n", strata_result_warning(result, i));
    strata_result_free(result);
    return true;
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fputs("Usage: replay TRACE\n", stderr);
        return 2;
    }
    struct strata_error error;
    struct strata_trace *trace = strata_trace_open(argv[1], &error);
    struct strata_machine *machine = trace ? strata_machine_create("gem5-o3", &error) : NULL;
    bool done = machine && replay(machine, trace, "4KiB", &error) && replay(machine, trace, "16KiB", &error) &&
                replay(machine, trace, "64KiB", &error);
    if (!done)
        fprintf(stderr, "replay: %s\n", error.message);
    strata_machine_free(machine);
    strata_trace_close(trace);
    return !done;
}
