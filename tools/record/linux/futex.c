/* Futexes: plain, priority-inheriting and robust. */
#include "record/linux/syscall.h"

#include <linux/futex.h>
#include <time.h>

enum { LOCK_PI_ON_CLOCK = 13 }; /* FUTEX_LOCK_PI2, which older headers lack */

static struct thread *first_waiter(const struct process *process, uint64_t address, uint32_t bitset) {
    uint64_t channel = space_channel(process->space, address);
    struct thread *first = NULL;
    for (uint32_t i = 0; i < process->system->thread_count; i++) {
        struct thread *thread = process->system->threads[i];
        if (thread->state == THREAD_WAITING && thread->wait.channel == channel && (thread->wait.bitset & bitset) &&
            (!first || thread->wait.ticket < first->wait.ticket))
            first = thread;
    }
    return first;
}

int64_t futex_wake(const struct thread *waker, uint64_t address, uint32_t bitset, int64_t count) {
    int64_t woken = 0;
    for (struct thread *thread; woken < count && (thread = first_waiter(waker->process, address, bitset)); woken++) {
        thread->hart.reg[RV_A0] = 0;
        thread_wake(waker, thread);
    }
    return woken;
}

static int clock_of(const struct syscall *call) {
    return call->arg[1] & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC;
}

static int64_t check_word(struct syscall *call, uint32_t expected) {
    uint32_t word;
    if (!copy_in(call, call->arg[0], &word, sizeof word))
        return -EFAULT;
    if (word == expected)
        return 0;
    thread_acquire(call->thread, call->arg[0], false);
    return -EAGAIN;
}

/* The result is that of a wait that times out; whatever ends it sooner puts in its own. */
static int64_t futex_wait(struct syscall *call, bool absolute, uint32_t bitset) {
    struct wait wait = {.channel = space_channel(call->process->space, call->arg[0]), .bitset = bitset};
    int64_t failure = read_deadline(call, call->arg[3], absolute, clock_of(call), &wait.deadline);
    if (!failure)
        failure = bitset ? check_word(call, call->arg[2]) : -EINVAL;
    if (failure)
        return failure;
    thread_wait(call->thread, wait);
    return -ETIMEDOUT;
}

static int64_t futex_requeue(struct syscall *call) {
    uint64_t from = call->arg[0], to = space_channel(call->process->space, call->arg[4]);
    int64_t woken = futex_wake(call->thread, from, FUTEX_BITSET_MATCH_ANY, (int32_t)call->arg[2]), moved = 0;
    for (struct thread *thread; space_channel(call->process->space, from) != to && moved < (int32_t)call->arg[3] &&
                                (thread = first_waiter(call->process, from, FUTEX_BITSET_MATCH_ANY));
         moved++)
        thread->wait.channel = to;
    return woken + moved;
}

/* Changes a second word, and wakes its waiters too if its old value passes a test. */
static int64_t futex_wake_and_change(struct syscall *call) {
    uint32_t code = call->arg[5], operation = code >> 28 & 7, comparison = code >> 24 & 15;
    int32_t old, operand = riscv_sign_extend(code >> 12, 12), bound = riscv_sign_extend(code, 12);
    uint32_t value = code >> 28 & FUTEX_OP_OPARG_SHIFT ? 1U << (operand & 31) : (uint32_t)operand;
    if (!copy_in(call, call->arg[4], &old, sizeof old))
        return -EFAULT;
    const uint32_t results[] = {value, old + value, old | value, old & ~value, old ^ value};
    const bool tests[] = {old == bound, old != bound, (old < bound), old <= bound, (old > bound), old >= bound};
    if (operation >= COUNT_OF(results) || comparison >= COUNT_OF(tests))
        return -ENOSYS;
    if (!copy_out(call, call->arg[4], &results[operation], sizeof *results))
        return -EFAULT;
    thread_release(call->thread, call->arg[4]);
    int64_t woken = futex_wake(call->thread, call->arg[0], FUTEX_BITSET_MATCH_ANY, (int32_t)call->arg[2]);
    return woken +
           futex_wake(call->thread, call->arg[4], FUTEX_BITSET_MATCH_ANY, tests[comparison] * (int32_t)call->arg[3]);
}

/* Threads here have no priorities, so this is a plain lock whose word holds its owner. */
static int64_t futex_lock(struct syscall *call, int clock, bool waits) {
    uint32_t word, id = call->thread->id;
    uint64_t deadline = NEVER;
    int64_t failure = waits ? read_deadline(call, call->arg[3], true, clock, &deadline) : 0;
    if (failure || !copy_in(call, call->arg[0], &word, sizeof word))
        return failure ? failure : -EFAULT;
    uint32_t owner = word & FUTEX_TID_MASK;
    if (owner == id)
        return -EDEADLK;
    word |= owner ? FUTEX_WAITERS : id;
    if (!copy_out(call, call->arg[0], &word, sizeof word))
        return -EFAULT;
    if (!owner) {
        thread_acquire(call->thread, call->arg[0], false);
        return 0;
    }
    return !waits ? -EAGAIN : syscall_block(call, deadline, RESTART_ALWAYS) ? 0 : -ETIMEDOUT;
}

/* Gives up a lock whose word names the thread, and leaves that value there. */
static bool give_up(const struct thread *thread, uint64_t address, uint32_t kept, uint32_t added) {
    struct memory *memory = thread->process->space->world.memory;
    uint32_t word;
    if (!memory_read(memory, address, &word, sizeof word) || (word & FUTEX_TID_MASK) != (uint32_t)thread->id)
        return false;
    word = (word & kept) | added;
    memory_write(memory, address, &word, sizeof word);
    thread_release(thread, address);
    threads_stir(thread->process->system, thread->hart.clock);
    return true;
}

static void abandon(const struct thread *thread, uint64_t entry, uint64_t offset) {
    uint64_t address = (entry & ~UINT64_C(1)) + offset; /* the lowest bit marks priority inheritance */
    if (entry && give_up(thread, address, FUTEX_WAITERS, FUTEX_OWNER_DIED))
        futex_wake(thread, address, FUTEX_BITSET_MATCH_ANY, 1);
}

void futex_abandon_locks(struct thread *thread) {
    struct {
        uint64_t first, word_offset, pending;
    } head;
    uint64_t list = thread->robust_list;
    struct memory *memory = list ? thread->process->space->world.memory : NULL;
    thread->robust_list = 0;
    if (!list || !memory_read(memory, list, &head, sizeof head))
        return;
    uint64_t entry = head.first;
    for (unsigned count = 0; entry != list && count < ROBUST_LIST_LIMIT; count++) {
        abandon(thread, entry, head.word_offset);
        if (!memory_read(memory, entry & ~UINT64_C(1), &entry, sizeof entry))
            break;
    }
    abandon(thread, head.pending, head.word_offset);
}

int64_t syscall_set_robust_list(struct syscall *call) {
    call->thread->robust_list = call->arg[0];
    return 0;
}

int64_t syscall_futex(struct syscall *call) {
    uint64_t address = call->arg[0];
    int64_t failure;
    if (address % 4)
        return -EINVAL;
    switch ((int)call->arg[1] & FUTEX_CMD_MASK) {
    case FUTEX_WAIT: return futex_wait(call, false, FUTEX_BITSET_MATCH_ANY);
    case FUTEX_WAIT_BITSET: return futex_wait(call, true, call->arg[5]);
    case FUTEX_WAKE: return futex_wake(call->thread, address, FUTEX_BITSET_MATCH_ANY, (int32_t)call->arg[2]);
    case FUTEX_WAKE_BITSET: return futex_wake(call->thread, address, call->arg[5], (int32_t)call->arg[2]);
    case FUTEX_REQUEUE: return futex_requeue(call);
    case FUTEX_CMP_REQUEUE: failure = check_word(call, call->arg[5]); return failure ? failure : futex_requeue(call);
    case FUTEX_WAKE_OP: return futex_wake_and_change(call);
    case FUTEX_LOCK_PI: return futex_lock(call, CLOCK_REALTIME, true);
    case LOCK_PI_ON_CLOCK: return futex_lock(call, clock_of(call), true);
    case FUTEX_TRYLOCK_PI: return futex_lock(call, 0, false);
    case FUTEX_UNLOCK_PI: return give_up(call->thread, address, 0, 0) ? 0 : -EPERM;
    default:
        warnings_add(call->process->options->warnings,
                     "%s used futex operation %d, which the recorder lacks, and got ENOSYS", call->process->name,
                     (int)call->arg[1] & FUTEX_CMD_MASK);
        return -ENOSYS;
    }
}
