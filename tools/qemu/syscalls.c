#include "qemu/syscalls.h"

#include "base/random.h"
#include "qemu/allocations.h"
#include "qemu/channel.h"
#include "qemu/guest.h"
#include "qemu/mappings.h"
#include "qemu/processes.h"
#include "qemu/processors.h"
#include "qemu/transfers.h"

static unsigned cpu_count;

void syscalls_set_cpus(unsigned cpus) {
    cpu_count = cpus;
}

/* The call may block or end the process, so all that came before it is sent first. */
void syscalls_before(unsigned vcpu, const struct syscall_message *call) {
    struct thread *thread = threads[vcpu];
    thread_send(thread, 0);
    thread->call = *call;
    thread->call_kind = call_of(guest.is_x86, call->number);
    pace_await_call(thread);
    transfers_before_call(thread);
    channel_send(MESSAGE_SYSCALL, vcpu, &thread->call, sizeof thread->call);
    processes_before_call(thread);
    if (thread->call_kind == CALL_EXIT_GROUP)
        channel_wake_recorder();
    if (call_makes_thread(thread->call_kind, &thread->call))
        thread_begin_clone(thread);
    pace_enter_call(thread);
}

/* Replaces the answers that would make a recording depend on its host or its luck. */
static void overwrite_answer(struct thread *thread, uint64_t result) {
    const uint64_t *arguments = thread->call.arguments;
    if (thread->call_kind == CALL_GETRANDOM) {
        for (uint64_t i = 0; i < result; i++)
            *(uint8_t *)guest_pointer(arguments[0] + i) = (uint8_t)random_next(&thread->random_stream);
    } else if (thread->call_kind == CALL_GETAFFINITY) {
        processors_fill_mask(cpu_count, guest_pointer(arguments[2]), result);
    } else if (thread->call_kind == CALL_OPENAT) {
        processors_replace_list(cpu_count, guest_pointer(arguments[1]), (int)result);
    }
}

void syscalls_after(unsigned vcpu, int64_t result) {
    struct thread *thread = threads[vcpu];
    thread->call.result = result;
    if (call_makes_thread(thread->call_kind, &thread->call))
        thread_end_clone(result > 0);
    pace_leave_call(thread);
    if (result >= 0)
        overwrite_answer(thread, (uint64_t)result);
    if (thread->call_kind == CALL_MUNMAP && result == 0)
        mappings_forget(thread->call.arguments[0], thread->call.arguments[1]);
    allocations_after_call(thread);
    transfers_after_call(thread);
    processes_after_call(thread);
    channel_send(MESSAGE_RETURN, vcpu, &thread->call, sizeof thread->call);
}
