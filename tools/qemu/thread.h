/* The program's threads, and how the recorder hears of each before it runs. */
#pragma once

#include "qemu/protocol.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

enum { SEND_AT_WORDS = 4096 };

struct thread {
    size_t count;
    size_t send_at; /* 0 while it holds the lock of atomics */
    unsigned vcpu;
    uint64_t random_stream;
    struct rounds { /* of the `rep` instruction that is running */
        void *lone_translation;
        uint64_t accesses;
    } rounds;
    struct syscall_message call;
    uint64_t words[RUN_MAX_WORDS];
};

extern struct thread *threads[PROTOCOL_MAX_VCPUS]; /* by virtual CPU, whose numbers QEMU reuses */
extern atomic_uint thread_count;                   /* of all that there have been */

/* QEMU calls this in the parent, inside its clone call, before 9.0; and in the child since. */
void thread_start(uint64_t plugin, unsigned vcpu);
/* These surround a call that makes a thread. One parent at a time is between them, until its child has a number. */
void thread_begin_clone(const struct thread *parent);
void thread_end_clone(bool succeeded);
