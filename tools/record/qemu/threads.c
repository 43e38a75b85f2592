#include "record/qemu/threads.h"

#include <linux/futex.h>

static void acquire(struct threads *threads, uint32_t thread, uint64_t address) {
    struct marker marker;
    if (order_acquire(&threads->order, thread, address, &marker))
        backlog_cut(threads->backlog, thread, marker);
}

static struct sync_point pass_point(struct threads *threads, uint32_t thread) {
    struct marker marker;
    struct sync_point point = order_signal(&threads->order, thread, &marker);
    backlog_cut(threads->backlog, thread, marker);
    return point;
}

static void release(struct threads *threads, uint64_t address, struct sync_point point) {
    order_release(&threads->order, address, point);
    if (threads->plain_accesses_order)
        *map_at(&threads->lock_words, address) = true;
}

static bool orders(struct threads *threads, const struct translation *translation, const struct accesses *accesses,
                   size_t i) {
    return (translation->has_atomic && translation->instructions[accesses->shapes[i].place].synchronises) ||
           map_find(&threads->lock_words, accesses->addresses[i]);
}

void threads_before_run(struct threads *threads, uint32_t thread, const struct translation *translation,
                        const struct accesses *accesses) {
    for (size_t i = 0; i < accesses->count; i++)
        if (orders(threads, translation, accesses, i) &&
            (access_loads(accesses->shapes[i].operand.kind) ||
             translation->instructions[accesses->shapes[i].place].record.op == OP_ATOMIC))
            acquire(threads, thread, accesses->addresses[i]);
}

void threads_after_run(struct threads *threads, uint32_t thread, const struct translation *translation,
                       const struct accesses *accesses) {
    struct sync_point point = {0};
    for (size_t i = 0; i < accesses->count; i++) {
        if (access_stores(accesses->shapes[i].operand.kind) && orders(threads, translation, accesses, i)) {
            point = point.count ? point : pass_point(threads, thread);
            release(threads, accesses->addresses[i], point);
        }
    }
}

static bool futex_waits(const struct syscall_message *call) {
    int operation = (int)call->arguments[1] & FUTEX_CMD_MASK;
    return operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET || operation == FUTEX_LOCK_PI ||
           operation == FUTEX_TRYLOCK_PI || operation == FUTEX_WAIT_REQUEUE_PI;
}

/* A wake leaves the word as it is, so those who read it later must still follow whoever wrote it last. */
static void wake(struct threads *threads, uint32_t thread, uint64_t address) {
    acquire(threads, thread, address);
    release(threads, address, pass_point(threads, thread));
}

void threads_before_syscall(struct threads *threads, uint32_t thread, const struct syscall_message *call) {
    const struct syscall_numbers *syscalls = threads->syscalls;
    threads->has_ended[thread] = call->number == syscalls->exit;
    if (call->number == syscalls->clone)
        threads->cloned_id_word[thread] = call->arguments[syscalls->clone_child_tid_argument];
    else if (threads->count > 1 && call->number == syscalls->exit)
        release(threads, threads->id_word[thread], pass_point(threads, thread));
    else if (threads->count > 1 && call->number == syscalls->futex && !futex_waits(call))
        wake(threads, thread, call->arguments[0]);
}

void threads_after_syscall(struct threads *threads, uint32_t thread, const struct syscall_message *call) {
    threads->has_ended[thread] = false; /* a signal can put off an exit */
    if (call->number == threads->syscalls->futex && futex_waits(call))
        acquire(threads, thread, call->arguments[0]);
}

static bool has_ended(const void *threads, uint32_t thread) {
    return ((const struct threads *)threads)->has_ended[thread];
}

bool threads_add(struct threads *threads, uint32_t parent, uint64_t vcpu) {
    uint32_t child = order_free_number(&threads->order, parent, threads->count, has_ended, threads);
    if (child == TRACE_MAX_THREADS || vcpu >= PROTOCOL_MAX_VCPUS)
        return false;
    threads->count += child == threads->count;
    threads->of_vcpu[vcpu] = child;
    threads->has_ended[child] = false;
    threads->id_word[child] = threads->cloned_id_word[parent];
    struct marker marker;
    if (order_wait(&threads->order, child, pass_point(threads, parent), &marker))
        backlog_cut(threads->backlog, child, marker);
    return true;
}

void threads_free(struct threads *threads) {
    order_free(&threads->order);
    map_free(&threads->lock_words);
}
