/* Linux as a program sees it. A handler returns the call's result, or a negated errno; RISC-V numbers those as every
 * supported host does. A guest pointer is only ever used through the copy functions. */
#pragma once

#include "record/process/process.h"

#include <errno.h>

struct syscall {
    struct process *process;
    struct thread *thread;
    uint64_t arg[6];
};

#define SYSCALL(number, name) int64_t syscall_##name(struct syscall *call);
#define SAME_AS(number, name, handler)
#include "record/linux/syscalls.def"
#undef SYSCALL
#undef SAME_AS
/* Refuses fork and exec, with a warning. */
int64_t syscall_new_process(struct syscall *call);

int64_t syscall_dispatch(struct syscall *call, uint64_t number);
/* Makes the call that the thread's registers describe, and steps past its ECALL. */
void syscall_run(struct process *process, struct thread *thread);

/* Wakes up to `count` threads, longest waiting first, and returns how many it woke. */
int64_t futex_wake(struct syscall *call, uint64_t channel, uint32_t bitset, int64_t count);

struct guest_timespec {
    int64_t seconds, nanoseconds;
};

/* Gives the thread's clock reading at which a timespec runs out; NEVER for a null one. Returns 0 or a negated errno. */
int64_t read_deadline(struct syscall *call, uint64_t address, bool absolute, int clock, uint64_t *deadline);
struct guest_timespec timespec_of(uint64_t nanoseconds);

static inline bool copy_in(struct syscall *call, uint64_t address, void *bytes, size_t size) {
    return memory_read(call->process->world.memory, address, bytes, size);
}

static inline bool copy_out(struct syscall *call, uint64_t address, const void *bytes, size_t size) {
    return memory_write(call->process->world.memory, address, bytes, size);
}

/* The result of a call that only hands something back. */
static inline int64_t reply(struct syscall *call, uint64_t address, const void *bytes, size_t size) {
    return copy_out(call, address, bytes, size) ? 0 : -EFAULT;
}

/* The result of a call that the host made. */
static inline int64_t host_result(int64_t result) {
    return result < 0 ? -errno : result;
}
