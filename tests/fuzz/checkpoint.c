/* Checksums would stop nearly every input at the door, so the input is a change to a good checkpoint of some timers.
 * Its first byte chooses the part: the file's bytes, with the checksums then put right; the label; or the state. */
#include "kernel/checkpoint.h"
#include "base/memory.h"
#include "kernel/timer.h"
#include "run/saved_run.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

enum { FILE_BYTES, LABEL, STATE, PARTS };
enum { TIMERS = 3, SAVED_AT = 3000, RUN_TICKS = 20000, HEADER_BYTES = 56 };

static struct simulation *build(unsigned partitions) {
    struct simulation *simulation = simulation_create(1000000000000, partitions);
    struct timer *timers[TIMERS];
    simulation_set_quantum(simulation, CYCLE);
    for (unsigned i = 0; i < TIMERS; i++)
        timers[i] = timer_add(simulation, (int)i, i % partitions, 500 * (1 + i), 20);
    timers[0]->peer = timers[1];
    count_queue_schedule(&timers[2]->counts, &timers[2]->counted, 10);
    return simulation;
}

static struct simulation *run_a_little(void) {
    struct simulation *simulation = build(1);
    simulation_start(simulation);
    simulation_run(simulation, SAVED_AT, &(struct error){0});
    return simulation;
}

static void restore_and_run(const struct checkpoint *checkpoint, unsigned partitions) {
    struct simulation *simulation = build(partitions);
    struct error error;
    if (checkpoint_restore(checkpoint, simulation, &error)) {
        simulation_run(simulation, checkpoint->now + RUN_TICKS, &error);
        if (!simulation_check(simulation, &error))
            abort();
    }
    simulation_destroy(simulation);
}

/* A byte that moves the end, then bytes to flip with. Frees `bytes`. */
static unsigned char *change(void *bytes, size_t *length, const uint8_t *data, size_t size) {
    size_t changed_length = *length + (int8_t)data[0];
    unsigned char *changed = memcpy(allocate(changed_length, 1), bytes, min_u64(*length, changed_length));
    for (size_t i = 0; i < min_u64(size - 1, changed_length); i++)
        changed[i] ^= data[i + 1];
    free(bytes);
    *length = changed_length;
    return changed;
}

static void put_checksum(unsigned char *place, const unsigned char *bytes, size_t size) {
    uint32_t sum = crc32_z(0, bytes, size);
    memcpy(place, &sum, sizeof sum);
}

static void try_file(struct simulation *simulation, const uint8_t *data, size_t size) {
    char *saved;
    size_t length;
    FILE *stream = open_memstream(&saved, &length);
    checkpoint_save(simulation, "label", 5, stream);
    fclose(stream);
    unsigned char *bytes = change(saved, &length, data, size);
    put_checksum(bytes + HEADER_BYTES - 8, bytes + HEADER_BYTES, length - HEADER_BYTES);
    put_checksum(bytes + HEADER_BYTES - 4, bytes, HEADER_BYTES - 4);
    struct checkpoint checkpoint;
    stream = fmemopen(bytes, length, "r");
    if (checkpoint_read(&checkpoint, stream, "input", &(struct error){0}))
        restore_and_run(&checkpoint, 1);
    checkpoint_free(&checkpoint);
    fclose(stream);
    free(bytes);
}

static void try_label(struct simulation *simulation, const uint8_t *data, size_t size) {
    char *path = text_format("/tmp/strata-fuzz-%d", getpid());
    FILE *stream = fopen(path, "wb");
    checkpoint_save(simulation, data, size, stream);
    fclose(stream);
    struct saved_run saved;
    struct label label = {0};
    struct error error;
    if (saved_run_read(&saved, path, &error)) {
        saved.request.input_count = 0; /* they name any file */
        if (label_describe(&label, &saved.request, &error))
            label_matches(&label, &saved.checkpoint, &error);
    }
    free(label.bytes);
    saved_run_free(&saved);
    unlink(path);
    free(path);
}

static void try_state(struct simulation *simulation, const uint8_t *data, size_t size) {
    struct checkpoint checkpoint;
    checkpoint_take(&checkpoint, simulation);
    checkpoint.state = change(checkpoint.state, &checkpoint.state_bytes, data, size);
    restore_and_run(&checkpoint, 1 + size % 2);
    checkpoint_free(&checkpoint);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static void (*const tries[PARTS])(struct simulation *, const uint8_t *,
                                      size_t) = {[FILE_BYTES] = try_file, [LABEL] = try_label, [STATE] = try_state};
    if (size < 2)
        return 0;
    struct simulation *simulation = run_a_little();
    tries[data[0] % PARTS](simulation, data + 1, size - 1);
    simulation_destroy(simulation);
    return 0;
}
