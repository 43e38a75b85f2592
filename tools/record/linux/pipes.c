/* Pipes and the other channels between a program's threads and processes, and the order that they imply. */
#include "record/linux/syscall.h"

#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

/* A channel keeps no count of bytes, so each use comes after the one before. No memory has this address. */
static uint64_t word_for(const struct descriptor *descriptor) {
    return (UINT64_C(1) << 47) + 4 * descriptor->key;
}

static void pass_through_channel(struct thread *thread, const struct descriptor *descriptor) {
    struct order *order = &thread->process->system->order;
    thread_await(thread, order_last_release(order, word_for(descriptor)));
    order_release(order, word_for(descriptor), thread_signal(thread));
}

void files_note_transfer(struct thread *thread, const struct descriptor *descriptor, bool writes, uint64_t bytes) {
    struct system *system = thread->process->system;
    if (descriptor->kind == DESCRIPTOR_CHANNEL) {
        pass_through_channel(thread, descriptor);
    } else if (writes) {
        pipes_begin_write(&system->pipes, descriptor->key, thread_signal(thread));
        thread_await(thread, pipes_end_write(&system->pipes, descriptor->key, bytes));
    } else {
        thread_await(thread, pipes_read(&system->pipes, descriptor->key, bytes));
        pipes_end_read(&system->pipes, descriptor->key, thread_signal(thread));
    }
    threads_stir(system, thread->hart.clock);
}

void files_note_end_of_input(struct thread *thread, const struct descriptor *descriptor) {
    size_t count;
    const struct sync_point *closings = pipes_closings(&thread->process->system->pipes, descriptor->key, &count);
    for (size_t i = 0; i < count; i++)
        thread_await(thread, closings[i]);
}

void files_note_close(struct thread *thread, const struct descriptor *descriptor) {
    struct system *system = thread->process->system;
    if ((fcntl(descriptor->host, F_GETFL) & O_ACCMODE) != O_RDONLY)
        pipes_close(&system->pipes, descriptor->key, thread_signal(thread));
    threads_stir(system, thread->hart.clock);
}

/* Each of these calls numbers its two flags as open does. */
static int64_t add_end(struct syscall *call, enum descriptor_kind kind, int host, uint64_t flags) {
    struct descriptor end = {kind, host, flags & O_CLOEXEC, flags & O_NONBLOCK, NULL, call->process->system->last_pipe};
    return host < 0 ? -errno : files_add(&call->process->files, end, 0);
}

static int64_t add_pair(struct syscall *call, enum descriptor_kind kind, int ends[2], uint64_t flags,
                        uint64_t address) {
    call->process->system->last_pipe++;
    for (size_t i = 0; i < 2; i++)
        ends[i] = (int)add_end(call, kind, ends[i], flags);
    if (ends[1] >= 0)
        return reply(call, address, ends, 2 * sizeof *ends);
    if (ends[0] >= 0)
        files_close(&call->process->files.descriptors[ends[0]]);
    return ends[1];
}

int64_t syscall_pipe2(struct syscall *call) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0)
        return -errno;
    return add_pair(call, DESCRIPTOR_PIPE, ends, call->arg[1], call->arg[0]);
}

/* Only streams, which read and write serve whole. */
int64_t syscall_socketpair(struct syscall *call) {
    int ends[2];
    if (call->arg[0] != AF_UNIX || (call->arg[1] & ~(uint64_t)(SOCK_CLOEXEC | SOCK_NONBLOCK)) != SOCK_STREAM)
        return -EOPNOTSUPP;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) != 0)
        return -errno;
    return add_pair(call, DESCRIPTOR_CHANNEL, ends, call->arg[1], call->arg[3]);
}

/* The C library looks for a name service on a local socket, and does without it, so that needs no warning. */
int64_t syscall_socket(struct syscall *call) {
    if (call->arg[0] != AF_UNIX)
        warnings_add(call->process->options->warnings,
                     "%s asked for a network socket, which the recorder lacks, and got EAFNOSUPPORT",
                     call->process->name);
    return -EAFNOSUPPORT;
}

/* Programs ask this of their streams, to learn whether they are sockets. */
int64_t syscall_getsockname(struct syscall *call) {
    const struct descriptor *end = files_find(&call->process->files, call->arg[0]);
    return !end ? -EBADF : end->kind == DESCRIPTOR_CHANNEL ? -EOPNOTSUPP : -ENOTSOCK;
}

int64_t syscall_shutdown(struct syscall *call) {
    const struct descriptor *end = files_find(&call->process->files, call->arg[0]);
    if (!end || end->kind != DESCRIPTOR_CHANNEL)
        return end ? -ENOTSOCK : -EBADF;
    files_note_close(call->thread, end);
    return host_result(shutdown(end->host, (int)call->arg[1]));
}

int64_t syscall_eventfd2(struct syscall *call) {
    call->process->system->last_pipe++;
    int host = eventfd((uint32_t)call->arg[0], EFD_CLOEXEC | EFD_NONBLOCK | (int)(call->arg[1] & EFD_SEMAPHORE));
    return add_end(call, DESCRIPTOR_CHANNEL, host, call->arg[1]);
}

int64_t syscall_epoll_create1(struct syscall *call) {
    call->process->system->last_pipe++;
    return add_end(call, DESCRIPTOR_CHANNEL, epoll_create1(EPOLL_CLOEXEC), call->arg[0]);
}
