/* A component of your own: a timer that fires N times, a given latency apart, while a trace runs.
 *
 *     cc timer.c $(pkg-config --cflags --libs strata) -o timer
 *     ./timer TRACE 5 100000 */
#include <strata/strata.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

struct timer {
    uint32_t times;
    uint64_t latency; /* picoseconds */
};

enum { FIRED };

static const struct strata_counter counters[] = {
    [FIRED] = {"fired", "events", "Times that the timer fired"},
    {0},
};

static void start(struct strata_component *component, void *user) {
    const struct timer *timer = user;
    if (timer->times)
        strata_schedule(component, timer->latency, 1);
}

static void fire(struct strata_component *component, uint32_t number, void *user) {
    const struct timer *timer = user;
    printf("%" PRIu64 " ps: firing %" PRIu32 "\n", strata_now(component), number);
    strata_counters(component)[FIRED]++;
    if (number < timer->times)
        strata_schedule(component, timer->latency, number + 1);
}

static const struct strata_component_definition definition = {
    .version = STRATA_PLUGIN_VERSION, .name = "timer", .counters = counters, .start = start, .fire = fire};

int main(int argc, char **argv) {
    if (argc != 4) {
        fputs("Usage: timer TRACE TIMES PICOSECONDS\n", stderr);
        return 2;
    }
    struct timer timer = {.times = strtoul(argv[2], NULL, 10), .latency = strtoull(argv[3], NULL, 10)};
    struct strata_error error;
    struct strata_trace *trace = strata_trace_open(argv[1], &error);
    struct strata_machine *machine = trace ? strata_machine_create(NULL, &error) : NULL;
    struct strata_result *result = NULL;
    if (machine && strata_machine_add(machine, &definition, &timer, &error))
        result = strata_run(machine, &trace, 1, NULL, &error);
    double fired;
    bool done = result && strata_result_value(result, "timer.fired", &fired);
    if (done)
        printf("timer.fired = %.0f\n", fired);
    else
        fprintf(stderr, "timer: %s\n", error.message);
    strata_result_free(result);
    strata_machine_free(machine);
    strata_trace_close(trace);
    return !done;
}
