/* The hold model: each event that fires schedules itself again, a random time ahead. Prints the CPU nanoseconds for
 * each event of the kernel and of a plain binary heap that keeps the same order.
 * Usage: hold PENDING exponential|uniform|cycles */
#include "base/memory.h"
#include "kernel/simulation.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { DELAYS = 4096, MEAN_DELAY = 1000000, CLOCK_PERIOD = 250, LEAST_HOLDS = 1000000, ROUNDS = 7 };

struct workload {
    uint32_t delays[DELAYS];
    uint32_t jitter; /* a mask of random bits added to a delay */
    uint64_t random, fired, history;
};

static tick_t next_delay(struct workload *workload) {
    uint64_t bits = random_next(&workload->random);
    return workload->delays[bits % DELAYS] + (bits >> 32 & workload->jitter);
}

static tick_t hold(struct workload *workload, const struct event *event, tick_t now) {
    workload->fired++;
    workload->history = workload->history * 31 + event->payload;
    return now + next_delay(workload);
}

static void choose_delays(struct workload *workload, const char *shape) {
    bool on_edges = strcmp(shape, "cycles") == 0;
    workload->jitter = on_edges ? 0 : 511;
    for (unsigned i = 0; i < DELAYS; i++) {
        double share = (i + 0.5) / DELAYS;
        uint32_t delay = 1 + (uint32_t)(MEAN_DELAY * (strcmp(shape, "exponential") == 0 ? -log(share) : 2 * share));
        workload->delays[i] = on_edges ? CLOCK_PERIOD * (1 + i) : delay;
    }
}

struct holder {
    struct component component;
    struct workload workload;
};

static void fire(struct component *component, struct event *event) {
    event_schedule(event, hold(&((struct holder *)component)->workload, event, component_now(component)));
}

struct entry {
    tick_t when;
    uint64_t order;
    struct event *event;
};

struct binary_heap {
    struct entry *entries;
    size_t count;
    uint64_t sequence;
    struct workload workload;
};

static bool is_before(const struct entry *a, const struct entry *b) {
    return a->when != b->when ? a->when < b->when : a->order < b->order;
}

static void push(struct binary_heap *heap, struct event *event, tick_t when) {
    struct entry entry = {when, heap->sequence++, event};
    size_t i = heap->count++;
    for (; i && is_before(&entry, &heap->entries[(i - 1) / 2]); i = (i - 1) / 2)
        heap->entries[i] = heap->entries[(i - 1) / 2];
    heap->entries[i] = entry;
}

static struct entry pop(struct binary_heap *heap) {
    struct entry first = heap->entries[0], last = heap->entries[--heap->count];
    size_t i = 0;
    for (size_t child; (child = 2 * i + 1) < heap->count; i = child) {
        if (child + 1 < heap->count && is_before(&heap->entries[child + 1], &heap->entries[child]))
            child++;
        if (!is_before(&heap->entries[child], &last))
            break;
        heap->entries[i] = heap->entries[child];
    }
    heap->entries[i] = last;
    return first;
}

static void run_heap(struct binary_heap *heap, tick_t limit) {
    while (heap->entries[0].when < limit) {
        struct entry entry = pop(heap);
        push(heap, entry.event, hold(&heap->workload, entry.event, entry.when));
    }
}

static double cpu_nanoseconds(void) {
    return (double)clock() * 1e9 / CLOCKS_PER_SEC;
}

/* The two take turns over the same events, and each keeps its best round. The first is a warm-up. */
static bool race(struct holder *holder, struct binary_heap *heap) {
    double kernel_best = INFINITY, heap_best = INFINITY;
    tick_t span = MEAN_DELAY * divide_up(LEAST_HOLDS, heap->count);
    struct error error;
    for (unsigned round = 0; round < ROUNDS; round++) {
        uint64_t before = heap->workload.fired;
        double start = cpu_nanoseconds();
        simulation_run(holder->component.simulation, (round + 1) * span, &error);
        double middle = cpu_nanoseconds();
        run_heap(heap, (round + 1) * span);
        double end = cpu_nanoseconds(), holds = (double)(heap->workload.fired - before);
        kernel_best = round ? fmin(kernel_best, (middle - start) / holds) : kernel_best;
        heap_best = round ? fmin(heap_best, (end - middle) / holds) : heap_best;
    }
    printf("%.2f %.2f\n", kernel_best, heap_best);
    return holder->workload.history == heap->workload.history;
}

int main(int argc, char **argv) {
    static const struct component_ops ops = {.fire = fire};
    size_t pending = argc == 3 ? strtoull(argv[1], NULL, 10) : 0;
    if (!pending) {
        fputs("usage: hold PENDING exponential|uniform|cycles\n", stderr);
        return 2;
    }
    struct simulation *simulation = simulation_create(1000000000000, 1);
    struct holder *holder =
        component_create(&(struct placement){.simulation = simulation, .name = "holder"}, &ops, sizeof *holder);
    struct event *events = component_allocate(&holder->component, pending, sizeof *events);
    struct binary_heap heap = {.entries = allocate(pending, sizeof *heap.entries)};
    choose_delays(&holder->workload, argv[2]);
    for (size_t i = 0; i < pending; i++) {
        tick_t when = next_delay(&holder->workload);
        event_init(&events[i], &holder->component, 0, PRIORITY_DEFAULT);
        events[i].payload = i;
        event_schedule(&events[i], when);
        push(&heap, &events[i], when);
    }
    heap.workload = holder->workload;
    bool agree = race(holder, &heap);
    if (!agree)
        fputs("the kernel and the heap fired their events in different orders\n", stderr);
    free(heap.entries);
    simulation_destroy(simulation);
    return !agree;
}
