/* Finds where a program's threads order one another, and puts the markers into the backlog. A translation's waits come
 * before all of it, and its signal after all of it. */
#pragma once

#include "record/order.h"
#include "record/qemu/backlog.h"
#include "record/qemu/translations.h"

/* Set the first four in a zeroed one. */
struct threads {
    struct backlog *backlog;
    const struct syscall_numbers *syscalls;
    /* On x86-64 any load acquires and any store releases. Only words that are known to be locks are followed. */
    bool plain_accesses_order;
    uint32_t count; /* of the numbers that threads have had */
    struct order order;
    struct map lock_words;
    uint64_t cloned_id_word[TRACE_MAX_THREADS]; /* from each thread's latest clone call */
    uint64_t id_word[TRACE_MAX_THREADS];        /* which the kernel clears when the thread ends */
    bool has_ended[TRACE_MAX_THREADS];
    uint16_t of_vcpu[PROTOCOL_MAX_VCPUS]; /* the latest thread's number */
};

void threads_before_run(struct threads *threads, uint32_t thread, const struct translation *translation,
                        const struct accesses *accesses);
void threads_after_run(struct threads *threads, uint32_t thread, const struct translation *translation,
                       const struct accesses *accesses);
void threads_before_syscall(struct threads *threads, uint32_t thread, const struct syscall_message *call);
void threads_after_syscall(struct threads *threads, uint32_t thread, const struct syscall_message *call);
/* Fails if there is no room for another thread. */
bool threads_add(struct threads *threads, uint32_t parent, uint64_t vcpu);
void threads_free(struct threads *threads);
