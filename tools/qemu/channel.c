#include "qemu/channel.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { SEND_AT_BYTES = 1 << 15, HIGH_DESCRIPTOR = 1000 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int socket_descriptor = -1;
static char queued[SEND_AT_BYTES + sizeof(struct message_header) + MESSAGE_MAX_BYTES];
static size_t queued_bytes;

static void close_in_child(void) {
    close(socket_descriptor);
    socket_descriptor = -1;
}

bool channel_open(int descriptor) {
    for (int lowest = HIGH_DESCRIPTOR; socket_descriptor < 0 && lowest; lowest /= 2)
        socket_descriptor = fcntl(descriptor, F_DUPFD_CLOEXEC, lowest);
    return socket_descriptor >= 0 && close(descriptor) == 0 && pthread_atfork(NULL, NULL, close_in_child) == 0;
}

bool channel_is_open(void) {
    return socket_descriptor >= 0;
}

static void send_queued(void) {
    for (size_t sent = 0; sent < queued_bytes;) {
        ssize_t count = send(socket_descriptor, queued + sent, queued_bytes - sent, MSG_NOSIGNAL);
        if (count < 0 && errno != EINTR)
            _exit(EXIT_FAILURE);
        sent += count < 0 ? 0 : (size_t)count;
    }
    queued_bytes = 0;
}

void channel_send(enum message_kind kind, unsigned vcpu, const void *payload, size_t size) {
    if (!channel_is_open())
        return;
    struct message_header header = {kind, vcpu, size};
    pthread_mutex_lock(&lock);
    memcpy(mempcpy(queued + queued_bytes, &header, sizeof header), payload, size);
    queued_bytes += sizeof header + size;
    if (queued_bytes >= SEND_AT_BYTES)
        send_queued();
    pthread_mutex_unlock(&lock);
}

void channel_flush(void) {
    if (!channel_is_open())
        return;
    pthread_mutex_lock(&lock);
    send_queued();
    pthread_mutex_unlock(&lock);
}
