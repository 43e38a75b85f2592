/* System calls for threads: starting, ending and futexes. */
#include "record/linux/syscall.h"

#include <linux/futex.h>
#include <sched.h>
#include <time.h>

int64_t syscall_clone(struct syscall *call) {
    enum { AS_THREAD = CLONE_VM | CLONE_THREAD | CLONE_SIGHAND };
    uint64_t flags = call->arg[0], stack = call->arg[1], parent_word = call->arg[2], child_word = call->arg[4];
    if ((flags & AS_THREAD) != AS_THREAD)
        return syscall_new_process(call);
    struct thread *child = thread_create(call->process, call->thread);
    if (!child) {
        warnings_add(call->process->options.warnings, "%s tried to run more than %d threads at once, and got EAGAIN",
                     call->process->name, TRACE_MAX_THREADS);
        return -EAGAIN;
    }
    child->hart.reg[RV_A0] = 0;
    if (stack)
        child->hart.reg[RV_SP] = stack;
    if (flags & CLONE_SETTLS)
        child->hart.reg[RV_TP] = call->arg[3];
    if (flags & CLONE_PARENT_SETTID)
        copy_out(call, parent_word, &child->id, sizeof child->id);
    if (flags & CLONE_CHILD_SETTID)
        copy_out(call, child_word, &child->id, sizeof child->id);
    if (flags & CLONE_CHILD_CLEARTID)
        child->clear_on_exit = child_word;
    return child->id;
}

int64_t syscall_set_tid_address(struct syscall *call) {
    call->thread->clear_on_exit = call->arg[0];
    return call->thread->id;
}

int64_t syscall_exit_group(struct syscall *call) {
    process_end(call->process, PROGRAM_EXITED, call->arg[0] & 0xff);
    return 0;
}

int64_t syscall_exit(struct syscall *call) {
    struct thread *thread = call->thread;
    if (call->process->live_threads == 1)
        return syscall_exit_group(call);
    thread_release(call->process, thread, thread->clear_on_exit);
    if (thread->clear_on_exit && copy_out(call, thread->clear_on_exit, &(uint32_t){0}, sizeof(uint32_t)))
        futex_wake(call, thread->clear_on_exit, FUTEX_BITSET_MATCH_ANY, 1);
    thread->state = THREAD_EXITED;
    call->process->live_threads--;
    return 0;
}

int64_t syscall_wait4(struct syscall *call) {
    (void)call;
    return -ECHILD;
}

static struct thread *first_waiter(const struct process *process, uint64_t channel, uint32_t bitset) {
    struct thread *first = NULL;
    for (uint32_t i = 0; i < process->thread_count; i++) {
        struct thread *thread = process->threads[i];
        if (thread->state == THREAD_WAITING && thread->wait.channel == channel && (thread->wait.bitset & bitset) &&
            (!first || thread->wait.ticket < first->wait.ticket))
            first = thread;
    }
    return first;
}

int64_t futex_wake(struct syscall *call, uint64_t channel, uint32_t bitset, int64_t count) {
    int64_t woken = 0;
    for (struct thread *thread; woken < count && (thread = first_waiter(call->process, channel, bitset)); woken++) {
        if (!thread->wait.repeats)
            thread->hart.reg[RV_A0] = 0;
        thread_wake(call->process, call->thread, thread);
    }
    return woken;
}

static int64_t check_word(struct syscall *call, uint32_t expected) {
    uint32_t word;
    if (!copy_in(call, call->arg[0], &word, sizeof word))
        return -EFAULT;
    if (word == expected)
        return 0;
    thread_acquire(call->process, call->thread, call->arg[0]);
    return -EAGAIN;
}

/* The result is that of a wait that times out; whatever ends it sooner puts in its own. */
static int64_t futex_wait(struct syscall *call, bool absolute, uint32_t bitset) {
    struct wait wait = {.channel = call->arg[0], .bitset = bitset};
    int clock = call->arg[1] & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC;
    int64_t failure = read_deadline(call, call->arg[3], absolute, clock, &wait.deadline);
    if (!failure)
        failure = bitset ? check_word(call, call->arg[2]) : -EINVAL;
    if (failure)
        return failure;
    thread_wait(call->process, call->thread, wait);
    return -ETIMEDOUT;
}

static int64_t futex_requeue(struct syscall *call) {
    uint64_t from = call->arg[0], to = call->arg[4];
    int64_t woken = futex_wake(call, from, FUTEX_BITSET_MATCH_ANY, (int32_t)call->arg[2]), moved = 0;
    for (struct thread *thread; from != to && moved < (int32_t)call->arg[3] &&
                                (thread = first_waiter(call->process, from, FUTEX_BITSET_MATCH_ANY));
         moved++)
        thread->wait.channel = to;
    return woken + moved;
}

int64_t syscall_futex(struct syscall *call) {
    uint64_t address = call->arg[0];
    int64_t failure;
    if (address % 4)
        return -EINVAL;
    switch ((int)call->arg[1] & FUTEX_CMD_MASK) {
    case FUTEX_WAIT: return futex_wait(call, false, FUTEX_BITSET_MATCH_ANY);
    case FUTEX_WAIT_BITSET: return futex_wait(call, true, call->arg[5]);
    case FUTEX_WAKE: return futex_wake(call, address, FUTEX_BITSET_MATCH_ANY, (int32_t)call->arg[2]);
    case FUTEX_WAKE_BITSET: return futex_wake(call, address, call->arg[5], (int32_t)call->arg[2]);
    case FUTEX_REQUEUE: return futex_requeue(call);
    case FUTEX_CMP_REQUEUE: failure = check_word(call, call->arg[5]); return failure ? failure : futex_requeue(call);
    default:
        warnings_add(call->process->options.warnings,
                     "%s used futex operation %d, which the recorder lacks, and got ENOSYS", call->process->name,
                     (int)call->arg[1] & FUTEX_CMD_MASK);
        return -ENOSYS;
    }
}
