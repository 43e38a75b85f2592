/* Picks a system call's handler. */
#include "record/linux/syscall.h"

#include "record/copies.h"

#include <inttypes.h>
#include <string.h>

enum { NUMBER_OF_SCHED_YIELD = 124 };

/* For calls that change nothing that a program here could notice. */
static int64_t syscall_accept(struct syscall *call) {
    (void)call;
    return 0;
}

/* For newer calls that C libraries try first and can do without, so there is nothing to warn of. */
static int64_t syscall_decline(struct syscall *call) {
    (void)call;
    return -ENOSYS;
}

int64_t syscall_new_process(struct syscall *call) {
    warnings_add(
        call->process->options.warnings,
        "%s tried to fork or exec, and got ENOSYS: a recording holds one process; record the other program by itself",
        call->process->name);
    return -ENOSYS;
}

int64_t syscall_dispatch(struct syscall *call, uint64_t number) {
    static int64_t (*const handlers[])(struct syscall *) = {
#define SYSCALL(number, name) [number] = syscall_##name,
#define SAME_AS(number, name, handler) SYSCALL(number, handler)
#include "record/linux/syscalls.def"
#undef SYSCALL
#undef SAME_AS
    };
    if (number < COUNT_OF(handlers) && handlers[number])
        return handlers[number](call);
    warnings_add(call->process->options.warnings,
                 "%s made system call %" PRIu64 ", which the recorder lacks, and got ENOSYS", call->process->name,
                 number);
    return -ENOSYS;
}

void syscall_run(struct process *process, struct thread *thread) {
    struct hart *hart = &thread->hart;
    struct syscall call = {process, thread, {0}};
    memcpy(call.arg, &hart->reg[RV_A0], sizeof call.arg);
    uint64_t number = hart->reg[RV_A7], pc = hart->pc;
    if (number != NUMBER_OF_SCHED_YIELD)
        spin_note_progress(&thread->spin, hart);
    hart->reservation = 0;
    hart->pc += 4;
    int64_t result = syscall_dispatch(&call, number);
    if (thread->state == THREAD_WAITING && thread->wait.repeats)
        hart->pc = pc;
    else
        hart->reg[RV_A0] = result;
    struct marker copy = copy_marker(ISA_RV64, thread->number, (int64_t)number, result);
    if (copy.kind != MARKER_NONE)
        thread_mark(process, thread, copy);
}
