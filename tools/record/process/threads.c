/* Threads starting, waiting and waking, and the markers that keep that order in the trace. */
#include "base/memory.h"
#include "record/linux/syscall.h"

#include <stdlib.h>

void thread_mark(const struct thread *thread, struct marker marker) {
    struct system *system = thread->process->system;
    APPEND(system->markers, system->marker_count, system->marker_capacity) =
        (struct queued_marker){thread->number, marker};
}

void thread_note_memory(const struct thread *thread, enum memory_event event, uint64_t address, uint64_t size) {
    uint64_t base = space_base(thread->process->space->world.code.space);
    if (event != EVENT_NONE)
        thread_mark(thread, memory_event_marker(event, base | address, size));
}

struct sync_point thread_signal(const struct thread *thread) {
    struct system *system = thread->process->system;
    if (system->live_threads == 1)
        return (struct sync_point){0};
    /* Queued markers all follow the same instruction, so one signal serves every waiter. */
    for (size_t i = system->marker_count; i-- > 0;) {
        if (system->markers[i].thread != thread->number)
            continue;
        if (system->markers[i].marker.kind == MARKER_SIGNAL)
            return order_latest(&system->order, thread->number);
        break;
    }
    struct marker marker;
    struct sync_point point = order_signal(&system->order, thread->number, &marker);
    thread_mark(thread, marker);
    return point;
}

void thread_await(const struct thread *thread, struct sync_point point) {
    struct marker marker;
    if (order_wait(&thread->process->system->order, thread->number, point, &marker))
        thread_mark(thread, marker);
}

void thread_release(const struct thread *thread, uint64_t address) {
    const struct process *process = thread->process;
    if (process->system->live_threads > 1)
        order_release(&process->system->order, space_channel(process->space, address), thread_signal(thread));
}

/* Returns whether that took a marker. `polled` is the address that the thread reads meanwhile, or 0. */
static bool await_polling(const struct thread *thread, struct sync_point point, uint64_t polled) {
    const struct process *process = thread->process;
    if (order_is_after(&process->system->order, thread->number, point))
        return false;
    if (polled)
        thread_mark(thread, (struct marker){MARKER_POLL, thread->number, space_label(process->space, polled)});
    thread_await(thread, point);
    return true;
}

bool thread_acquire(const struct thread *thread, uint64_t address, bool may_poll) {
    struct order *order = &thread->process->system->order;
    uint64_t word = space_channel(thread->process->space, address);
    bool polls = may_poll && order_is_polled(order, word);
    return await_polling(thread, order_last_release(order, word), polls ? address : 0);
}

void thread_wait(struct thread *thread, struct wait wait) {
    thread->state = THREAD_WAITING;
    thread->wait = wait;
    thread->wait.ticket = ++thread->process->system->last_ticket;
}

static void resume(struct thread *thread, uint64_t time) {
    thread->state = THREAD_RUNNABLE;
    thread->hart.clock = max_u64(thread->hart.clock, time);
}

void thread_wake(const struct thread *waker, struct thread *thread) {
    resume(thread, waker->hart.clock);
    if (waker != thread)
        thread_await(thread, thread_signal(waker));
}

void thread_end_spin(const struct thread *writer, struct thread *thread, uint64_t address) {
    order_note_spin(&thread->process->system->order, space_channel(thread->process->space, address));
    resume(thread, writer->hart.clock);
    await_polling(thread, thread_signal(writer), address);
}

void threads_stir(struct system *system, uint64_t time) {
    for (uint32_t i = 0; i < system->thread_count; i++)
        if (system->threads[i]->state == THREAD_WAITING && system->threads[i]->wait.retries)
            resume(system->threads[i], time);
}

struct thread *thread_after(const struct process *process, const struct thread *thread) {
    const struct system *system = process->system;
    for (uint32_t i = thread ? thread->number + 1 : 0; i < system->thread_count; i++)
        if (system->threads[i]->state != THREAD_EXITED && system->threads[i]->process == process)
            return system->threads[i];
    return NULL;
}

static bool has_ended(const void *system, uint32_t thread) {
    return ((const struct system *)system)->threads[thread]->state == THREAD_EXITED;
}

struct thread *thread_create(struct process *process, struct thread *parent) {
    struct system *system = process->system;
    uint32_t number =
        parent ? order_free_number(&system->order, parent->number, system->thread_count, has_ended, system) : 0;
    if (number == TRACE_MAX_THREADS)
        return NULL;
    if (number == system->thread_count)
        system->threads[system->thread_count++] = allocate(1, sizeof(struct thread));
    struct thread *thread = system->threads[number];
    free(thread->hart.vector.registers);
    *thread = (struct thread){.process = process, .number = number, .id = ++system->last_id};
    process->live_threads++;
    system->live_threads++;
    if (parent) {
        thread->hart = parent->hart;
        thread->hart.retired = 0;
        thread->hart.vector.registers = NULL; /* no system call promises to keep them */
        thread->signals.blocked = parent->signals.blocked;
        thread_wake(parent, thread);
    }
    return thread;
}

void thread_exit(struct thread *thread) {
    struct process *process = thread->process;
    futex_abandon_locks(thread);
    thread->state = THREAD_EXITED;
    process->time_of_ended_threads += thread->hart.retired;
    process->live_threads--;
    process->system->live_threads--;
    for (struct process *child = process->system->processes; child; child = child->next)
        child->vfork_parent = child->vfork_parent == thread ? NULL : child->vfork_parent;
}
