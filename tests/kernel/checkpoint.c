/* Timers that send each other messages, under partitions and checkpoints. */
#include "kernel/checkpoint.h"
#include "kernel/timer.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

enum { TIMERS = 8 };
static const char FIXTURE[] = "tests/fixtures/timers-v1.checkpoint";

struct ring {
    struct simulation *simulation;
    struct timer *timers[TIMERS];
};

static struct error error;

static struct ring build(unsigned partitions) {
    struct ring ring = {.simulation = simulation_create(1000000000000, partitions)};
    simulation_set_quantum(ring.simulation, CYCLE);
    for (unsigned i = 0; i < TIMERS; i++)
        ring.timers[i] = timer_add(ring.simulation, (int)i, i * partitions / TIMERS, 250 * (1 + i % 3), 400);
    for (unsigned i = 0; i < TIMERS; i++)
        ring.timers[i]->peer = ring.timers[i * 6 % TIMERS + 1];
    ring.timers[5]->exit_at = 150;
    count_queue_schedule(&ring.timers[2]->counts, &ring.timers[2]->counted, 200);
    return ring;
}

static struct ring start(unsigned partitions) {
    struct ring ring = build(partitions);
    simulation_start(ring.simulation);
    return ring;
}

/* A digest of the state at every stop from here on. */
static uint64_t finish(struct ring ring) {
    uint64_t hash = 0;
    enum stop_reason reason;
    do {
        reason = simulation_run(ring.simulation, TICK_NEVER, &error);
        hash = mix64(hash + reason) + simulation_now(ring.simulation);
        for (unsigned i = 0; i < TIMERS; i++)
            hash = mix64(hash) + ring.timers[i]->state.history;
    } while (reason == STOP_EXIT);
    cr_assert_eq(reason, STOP_IDLE);
    simulation_destroy(ring.simulation);
    return hash;
}

static char *save(unsigned partitions, tick_t when, size_t *size) {
    char *bytes;
    struct ring ring = start(partitions);
    FILE *stream = open_memstream(&bytes, size);
    cr_assert_eq(simulation_run(ring.simulation, when, &error), STOP_LIMIT);
    cr_assert(checkpoint_save(ring.simulation, "label", 5, stream));
    fclose(stream);
    simulation_destroy(ring.simulation);
    return bytes;
}

static bool restore(struct ring ring, FILE *stream) {
    struct checkpoint checkpoint;
    cr_assert(stream);
    bool done = checkpoint_read(&checkpoint, stream, "saved", &error) && strcmp(checkpoint.label, "label") == 0 &&
                checkpoint_restore(&checkpoint, ring.simulation, &error);
    checkpoint_free(&checkpoint);
    fclose(stream);
    return done;
}

Test(partitions, give_equal_results_and_exits) {
    uint64_t expected = finish(start(1));
    for (unsigned partitions = 2; partitions <= TIMERS; partitions *= 2)
        cr_assert_eq(finish(start(partitions)), expected);
}

Test(partitions, a_failure_stops_all_of_them) {
    struct ring ring = start(4);
    ring.timers[7]->fail_at = 20;
    cr_assert_eq(simulation_run(ring.simulation, TICK_NEVER, &error), STOP_FAILED);
    cr_assert_str_eq(error.message, "the timer broke");
    cr_assert_leq(simulation_now(ring.simulation), 20 * 500 + CYCLE);
    simulation_destroy(ring.simulation);
}

Test(checkpoint, a_restored_run_equals_an_unbroken_one) {
    uint64_t expected = finish(start(1)), random = 1;
    for (unsigned i = 0; i < 18; i++) {
        size_t size;
        /* The first falls between the exit's request and its effect. */
        char *bytes = save(1U << i % 3, i ? random_below(&random, 112500) : 112700, &size);
        struct ring ring = build(1U << i / 3 % 3);
        cr_assert(restore(ring, fmemopen(bytes, size, "r")), "%s", error.message);
        cr_assert_eq(finish(ring), expected);
        free(bytes);
    }
}

Test(checkpoint, the_stored_fixture_still_restores) {
    struct ring ring = build(1);
    cr_assert(restore(ring, fopen(FIXTURE, "rb")), "%s", error.message);
    cr_assert_eq(finish(ring), finish(start(1)));
}

Test(checkpoint, every_cut_and_flip_is_an_error) {
    size_t size;
    char *bytes = save(1, 1000, &size);
    struct ring ring = build(1);
    for (size_t i = 0; i < size; i++) {
        cr_assert_not(restore(ring, fmemopen(bytes, i, "r")));
        cr_assert(strstr(error.message, i ? "cut short" : "not a checkpoint"), "%s", error.message);
        bytes[i] ^= 1 << i % 8;
        cr_assert_not(restore(ring, fmemopen(bytes, size, "r")));
        cr_assert(strstr(error.message, "saved: byte "), "%s", error.message);
        bytes[i] ^= 1 << i % 8;
    }
    simulation_destroy(ring.simulation);
    free(bytes);
}

Test(checkpoint, a_full_map_is_refused) {
    struct ring saved = start(1), ring = build(1);
    struct checkpoint checkpoint;
    simulation_run(saved.simulation, 5000, &error);
    struct map *map = &saved.timers[1]->seen;
    for (size_t i = 0; i < map->capacity; i++)
        map->slots[i].key = i + 1;
    checkpoint_take(&checkpoint, saved.simulation);
    cr_assert_not(checkpoint_restore(&checkpoint, ring.simulation, &error));
    cr_assert(strstr(error.message, "not sound"), "%s", error.message);
    checkpoint_free(&checkpoint);
    simulation_destroy(saved.simulation);
    simulation_destroy(ring.simulation);
}

Test(checkpoint, another_layout_is_refused) {
    size_t size;
    char *bytes = save(1, 1000, &size);
    struct ring ring = build(1);
    component_state(&ring.timers[3]->component, 1, 8);
    cr_assert_not(restore(ring, fmemopen(bytes, size, "r")));
    cr_assert(strstr(error.message, "another machine"), "%s", error.message);
    simulation_destroy(ring.simulation);
    free(bytes);
}
