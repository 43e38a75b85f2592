/* Numbers the threads of all the program's processes, finds where they order one another, and puts the markers into the
 * backlog. A translation's waits come before all of it, and its signal after all of it. Addresses are the trace's. */
#pragma once

#include "record/pipes.h"
#include "record/qemu/backlog.h"
#include "record/qemu/calls.h"
#include "record/qemu/translations.h"

enum { LOCK_FILTER_SIZE = 1 << 16 };

/* Set the first three in a zeroed one, which then has thread 0 of process 0. */
struct threads {
    struct backlog *backlog;
    bool is_x86;
    uint32_t count; /* of the numbers that threads have had */
    struct order order;
    struct pipes pipes;
    /* Plain loads and stores acquire and release these words too: any that a thread has spun on, and on x86-64 any that
     * an atomic or a futex call has used. */
    struct map lock_words;
    bool may_be_lock[LOCK_FILTER_SIZE]; /* spares most look-ups there */
    struct map numbers;                 /* by process and virtual CPU: the latest thread's */
    struct thread_facts {
        uint32_t process;
        bool has_ended;
        uint64_t id_word;        /* which the kernel clears when the thread ends */
        uint64_t cloned_id_word; /* from its latest clone call */
    } facts[TRACE_MAX_THREADS];
};

uint32_t threads_number(struct threads *threads, uint32_t process, unsigned vcpu);
/* For a new thread or a new process. It fails if there is no room for another. */
bool threads_add(struct threads *threads, uint32_t parent, uint32_t process, uint64_t vcpu);
/* The thread goes on alone, in a new program. */
void threads_exec(struct threads *threads, uint32_t thread);
/* The thread has waited for the end of a process. */
void threads_reap(struct threads *threads, uint32_t thread, uint32_t process);

/* Whether an execution may need the next two. */
static inline bool threads_may_order(const struct threads *threads, const struct translation *translation,
                                     const uint64_t *addresses, size_t count) {
    bool may = translation->has_atomic;
    for (size_t i = 0; i < count; i++)
        may |= threads->may_be_lock[addresses[i] / 4 % LOCK_FILTER_SIZE];
    return may;
}

void threads_before_run(struct threads *threads, uint32_t thread, const struct translation *translation,
                        const struct form *form, const uint64_t *addresses);
void threads_after_run(struct threads *threads, uint32_t thread, const struct translation *translation,
                       const struct form *form, const uint64_t *addresses);
/* The thread has changed a word on which another spins. */
void threads_end_spin(struct threads *threads, uint32_t thread, uint64_t address);

/* `word` is the address in the call's first argument. */
void threads_before_syscall(struct threads *threads, uint32_t thread, const struct syscall_message *call,
                            uint64_t word);
void threads_after_syscall(struct threads *threads, uint32_t thread, const struct syscall_message *call, uint64_t word);
void threads_use_pipe(struct threads *threads, uint32_t thread, const struct pipe_message *message);
/* One thread sends a signal to the process that has this space, and a thread of that process is woken by one. */
void threads_send_signal(struct threads *threads, uint32_t thread, uint32_t space);
void threads_take_signal(struct threads *threads, uint32_t thread, uint32_t space);

void threads_free(struct threads *threads);
