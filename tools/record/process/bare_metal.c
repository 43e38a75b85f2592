/* Programs without an operating system: traps go to their own handler, and they reach the host through the word at
 * `tohost`, as under Spike. */
#include "record/linux/syscall.h"

#include <inttypes.h>

enum { DEVICE_SYSTEM = 0, DEVICE_CONSOLE = 1, CONSOLE_WRITE = 1, CAUSE_MACHINE_CALL = 11 };

bool bare_metal_take_trap(struct thread *thread) {
    struct hart *hart = &thread->hart;
    uint64_t handler = *map_at(hart->machine_registers, CSR_MTVEC) & ~UINT64_C(3);
    if (!handler || handler == hart->pc)
        return false;
    *map_at(hart->machine_registers, CSR_MEPC) = hart->pc;
    *map_at(hart->machine_registers, CSR_MCAUSE) =
        hart->trap.cause == TRAP_CALL ? CAUSE_MACHINE_CALL : hart->trap.cause;
    *map_at(hart->machine_registers, CSR_MTVAL) = hart->trap.value;
    hart->pc = handler;
    return true;
}

/* The request holds a system call's number and its arguments; the result replaces the number. */
static void serve_call(struct process *process, struct thread *thread, uint64_t request) {
    struct syscall call = {process, thread, {0}};
    uint64_t number;
    if (!copy_in(&call, request, &number, sizeof number) || !copy_in(&call, request + 8, call.arg, sizeof call.arg)) {
        process_fail(process, thread,
                     "tohost was given 0x%" PRIx64 ", where there is no request; write (status << 1) | 1 to it to exit",
                     request);
        return;
    }
    int64_t result = syscall_dispatch(&call, number);
    copy_out(&call, request, &result, sizeof result);
    copy_out(&call, process->fromhost, &(uint64_t){1}, sizeof(uint64_t));
}

void bare_metal_serve_host(struct process *process, struct thread *thread) {
    struct memory *memory = process->world.memory;
    uint64_t word = 0;
    memory_read(memory, process->tohost, &word, sizeof word);
    uint64_t device = word >> 56, command = word >> 48 & 0xff, payload = word & low_mask(48);
    if (device == DEVICE_CONSOLE && command == CONSOLE_WRITE)
        syscall_write(&(struct syscall){process, thread, {1, process->tohost, 1}});
    else if (device == DEVICE_SYSTEM && (payload & 1))
        process_end(process, PROGRAM_EXITED, (int)min_u64(payload >> 1, 255));
    else if (device == DEVICE_SYSTEM && payload)
        serve_call(process, thread, payload);
    else if (word)
        process_fail(process, thread,
                     "tohost was given 0x%" PRIx64
                     ", for a device that the recorder lacks; use only exit, system calls and console output",
                     word);
    memory_write(memory, process->tohost, &(uint64_t){0}, sizeof word);
    memory->watch_hit = false;
}
