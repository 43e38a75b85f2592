/* System calls that read and write open files. The bytes pass through a buffer of the recorder's. */
#include "record/linux/syscall.h"

#include <poll.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { BUFFER_BYTES = 65536, MAX_VECTORS = 1024, LARGEST_TRANSFER = 0x7ffff000, AT_POSITION = -1 };
enum { PIPE_CHANNEL = 1 }; /* misaligned, so it is no futex's */

void files_stir_pipes(struct syscall *call) {
    thread_acquire(call->process, call->thread, PIPE_CHANNEL);
    thread_release(call->process, call->thread, PIPE_CHANNEL);
    futex_wake(call, PIPE_CHANNEL, UINT32_MAX, INT32_MAX);
}

/* The host's SIGPIPE is held back and taken, as it is meant for the program. */
static ssize_t write_to_host(struct syscall *call, int host, const void *bytes, size_t size) {
    sigset_t broken_pipe, before;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
    int64_t result = host_result(write(host, bytes, size));
    if (result < (int64_t)size)
        sigtimedwait(&broken_pipe, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (result == -EPIPE)
        signals_send(call->process, call->thread, call->thread, SIGPIPE);
    return result;
}

struct transfer {
    struct syscall *call;
    const struct descriptor *descriptor;
    bool writes;
    int64_t offset;   /* or AT_POSITION */
    uint64_t earlier; /* the bytes that this call moved before it had to wait */
    uint64_t done;
    bool stopped;
    int64_t failure;
};

static int64_t move_part(struct transfer *transfer, uint64_t address, size_t size) {
    struct syscall *call = transfer->call;
    int host = transfer->descriptor->host;
    bool positioned = transfer->offset != AT_POSITION;
    off_t offset = (uint64_t)transfer->offset + transfer->done;
    uint8_t buffer[BUFFER_BYTES];
    if (transfer->writes) {
        if (!copy_in(call, address, buffer, size))
            return -EFAULT;
        return positioned ? host_result(pwrite(host, buffer, size, offset)) : write_to_host(call, host, buffer, size);
    }
    if (transfer->descriptor->kind == DESCRIPTOR_RANDOM)
        return syscall_getrandom(&(struct syscall){call->process, call->thread, {address, size}});
    int64_t count = host_result(positioned ? pread(host, buffer, size, offset) : read(host, buffer, size));
    return count <= 0 || copy_out(call, address, buffer, count) ? count : -EFAULT;
}

/* A read from a host pipe goes on until it is full, so the records do not depend on the writer's timing. */
static void move(struct transfer *transfer, uint64_t address, uint64_t size) {
    uint64_t skipped = min_u64(size, transfer->earlier - min_u64(transfer->earlier, transfer->done));
    transfer->done += skipped;
    address += skipped;
    size = min_u64(size - skipped, LARGEST_TRANSFER - transfer->done);
    while (size && !transfer->stopped) {
        int64_t count = move_part(transfer, address, min_u64(size, BUFFER_BYTES));
        if (count <= 0) {
            transfer->failure = count;
            transfer->stopped = true;
            return;
        }
        address += count;
        size -= count;
        transfer->done += count;
        const volatile sig_atomic_t *interrupted = transfer->call->process->options.interrupted;
        transfer->stopped =
            (interrupted && *interrupted) || (!transfer->writes && size && isatty(transfer->descriptor->host));
    }
}

static struct transfer start(struct syscall *call, bool writes, int64_t offset) {
    uint64_t earlier = call->thread->bytes_piped;
    call->thread->bytes_piped = 0;
    return (struct transfer){.call = call,
                             .descriptor = files_find(&call->process->files, call->arg[0]),
                             .writes = writes,
                             .offset = offset,
                             .earlier = earlier};
}

/* A read of the program's own pipe waits for a byte, and a write until all of it has gone. */
static int64_t finish(struct transfer *transfer) {
    struct syscall *call = transfer->call;
    if (transfer->descriptor->kind == DESCRIPTOR_PIPE) {
        if (transfer->done > transfer->earlier)
            files_stir_pipes(call);
        if (transfer->failure == -EAGAIN && !transfer->descriptor->nonblocking &&
            (transfer->writes || !transfer->done)) {
            call->thread->bytes_piped = transfer->done;
            thread_wait(
                call->process, call->thread,
                (struct wait){.deadline = NEVER, .channel = PIPE_CHANNEL, .bitset = UINT32_MAX, .repeats = true});
        }
    }
    return transfer->done ? (int64_t)transfer->done : transfer->failure;
}

static int64_t transfer_bytes(struct syscall *call, bool writes, bool positioned) {
    struct transfer transfer = start(call, writes, positioned ? (int64_t)call->arg[3] : AT_POSITION);
    if (!transfer.descriptor)
        return -EBADF;
    if (positioned && (transfer.offset < 0 || transfer.descriptor->kind == DESCRIPTOR_STREAM))
        return transfer.offset < 0 ? -EINVAL : -ESPIPE;
    move(&transfer, call->arg[1], call->arg[2]);
    return finish(&transfer);
}

static int64_t transfer_vectors(struct syscall *call, bool writes) {
    struct transfer transfer = start(call, writes, AT_POSITION);
    uint64_t vectors[MAX_VECTORS][2], count = call->arg[2];
    if (!transfer.descriptor)
        return -EBADF;
    if (count > MAX_VECTORS)
        return -EINVAL;
    if (!copy_in(call, call->arg[1], vectors, count * sizeof *vectors))
        return -EFAULT;
    for (size_t i = 0; i < count; i++)
        move(&transfer, vectors[i][0], vectors[i][1]);
    return finish(&transfer);
}

int64_t syscall_read(struct syscall *call) {
    return transfer_bytes(call, false, false);
}

int64_t syscall_write(struct syscall *call) {
    return transfer_bytes(call, true, false);
}

int64_t syscall_pread64(struct syscall *call) {
    return transfer_bytes(call, false, true);
}

int64_t syscall_pwrite64(struct syscall *call) {
    return transfer_bytes(call, true, true);
}

int64_t syscall_readv(struct syscall *call) {
    return transfer_vectors(call, false);
}

int64_t syscall_writev(struct syscall *call) {
    return transfer_vectors(call, true);
}

/* The host descriptor of the call's file. Anything but a file gives one that every host call refuses. */
static int host_file(struct syscall *call) {
    const struct descriptor *descriptor = files_find(&call->process->files, call->arg[0]);
    return descriptor && descriptor->kind == DESCRIPTOR_FILE ? descriptor->host : -1;
}

int64_t syscall_lseek(struct syscall *call) {
    if (host_file(call) < 0 && files_find(&call->process->files, call->arg[0]))
        return -ESPIPE;
    return host_result(lseek(host_file(call), call->arg[1], (int)call->arg[2]));
}

int64_t syscall_ftruncate(struct syscall *call) {
    return host_result(ftruncate(host_file(call), call->arg[1]));
}

int64_t syscall_fchmod(struct syscall *call) {
    return host_result(fchmod(host_file(call), call->arg[1]));
}

int64_t syscall_getdents64(struct syscall *call) {
    uint8_t entries[BUFFER_BYTES];
    int64_t size =
        host_result(syscall(SYS_getdents64, host_file(call), entries, min_u64(call->arg[2], sizeof entries)));
    return size <= 0 || copy_out(call, call->arg[1], entries, size) ? size : -EFAULT;
}

/* Only the program's own pipes are ever not ready: any other read simply waits on the host. */
static int16_t ready_events(struct syscall *call, struct pollfd request) {
    const struct descriptor *descriptor = files_find(&call->process->files, request.fd);
    if (!descriptor)
        return request.fd < 0 ? 0 : POLLNVAL;
    if (descriptor->kind != DESCRIPTOR_PIPE)
        return request.events & (POLLIN | POLLOUT);
    request.fd = descriptor->host;
    return poll(&request, 1, 0) > 0 ? request.revents : 0;
}

int64_t syscall_ppoll(struct syscall *call) {
    struct pollfd requests[MAX_DESCRIPTORS];
    uint64_t count = call->arg[1];
    if (count > MAX_DESCRIPTORS)
        return -EINVAL;
    if (!copy_in(call, call->arg[0], requests, count * sizeof *requests))
        return -EFAULT;
    int64_t ready = 0;
    for (size_t i = 0; i < count; i++) {
        requests[i].revents = ready_events(call, requests[i]);
        ready += requests[i].revents != 0;
    }
    if (!copy_out(call, call->arg[0], requests, count * sizeof *requests))
        return -EFAULT;
    struct wait wait = {0};
    int64_t failure = read_deadline(call, call->arg[2], false, 0, &wait.deadline);
    if (ready || failure)
        return failure ? failure : ready;
    /* With a time limit, a stirred pipe ends the wait early, as if the time had run out. */
    if (count)
        wait = (struct wait){.deadline = wait.deadline,
                             .channel = PIPE_CHANNEL,
                             .bitset = UINT32_MAX,
                             .repeats = wait.deadline == NEVER};
    thread_wait(call->process, call->thread, wait);
    return 0;
}
