#include "qemu/channel.h"

#include "record/qemu/host.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/shm.h>

enum { WAKE_AT_BYTES = RING_BYTES / 4, PATIENCE = 100000 /* microseconds */ };

static struct ring *ring;
static uint32_t own_process;

struct ring *channel_open(int id, uint32_t process) {
    ring = shmat(id, NULL, 0);
    own_process = process;
    return (intptr_t)ring != -1 && ring->protocol_version == PROTOCOL_VERSION ? ring : NULL;
}

bool channel_is_open(void) {
    unsigned fate = ring->fate;
    if (fate == FATE_ENDS)
        _exit(EXIT_FAILURE);
    return fate == FATE_RECORDED;
}

bool channel_is_full(void) {
    return ring->writer_waits;
}

uint32_t channel_process(void) {
    return own_process;
}

void channel_become(uint32_t process) {
    own_process = process;
}

void channel_wake_recorder(void) {
    if (atomic_exchange(&ring->reader_waits, false))
        sem_post(&ring->filled);
}

static bool recorder_has_gone(void) {
    return (kill(ring->recorder, 0) != 0 && errno == ESRCH) || host_thread_state(ring->recorder, ring->recorder) == 'Z';
}

static bool has_room(uint64_t span) {
    return ring->written - ring->taken + span <= RING_BYTES;
}

static bool await_room(uint64_t span) {
    while (channel_is_open() && !has_room(span)) {
        ring->writer_waits = true;
        channel_wake_recorder();
        struct timespec deadline = host_time_after(CLOCK_REALTIME, PATIENCE);
        if (!has_room(span) && sem_timedwait(&ring->drained, &deadline) != 0 && ring->fate == FATE_RECORDED &&
            recorder_has_gone())
            ring->fate = FATE_ENDS;
        ring->writer_waits = false;
    }
    return channel_is_open();
}

static void put(uint64_t position, const void *bytes, size_t size) {
    size_t at = position % RING_BYTES, first = size < RING_BYTES - at ? size : RING_BYTES - at;
    memcpy(ring->bytes + at, bytes, first);
    memcpy(ring->bytes, (const uint8_t *)bytes + first, size - first);
}

void channel_send(enum message_kind kind, unsigned vcpu, const void *payload, size_t size) {
    if (!channel_is_open())
        return;
    /* A process that is killed with the lock leaves nothing half done, since a message counts only once it is whole. */
    if (pthread_mutex_lock(&ring->writer_lock) == EOWNERDEAD)
        pthread_mutex_consistent(&ring->writer_lock);
    if (await_room(message_span(size))) {
        struct message_header header = {kind, vcpu, own_process, size};
        put(ring->written, &header, sizeof header);
        put(ring->written + sizeof header, payload, size);
        ring->written += message_span(size);
    }
    pthread_mutex_unlock(&ring->writer_lock);
    if (ring->reader_waits && ring->written - ring->taken >= WAKE_AT_BYTES)
        channel_wake_recorder();
}

void channel_send_word(enum message_kind kind, unsigned vcpu, uint64_t word) {
    channel_send(kind, vcpu, &word, sizeof word);
}

void channel_send_path(enum message_kind kind, unsigned vcpu, const void *fixed, size_t size, const char *path) {
    char message[sizeof(struct mapping_message) + PATH_MAX];
    size_t path_size = strlen(path) + 1;
    if (size + path_size > sizeof message)
        return;
    memcpy(mempcpy(message, fixed, size), path, path_size);
    channel_send(kind, vcpu, message, size + path_size);
}
