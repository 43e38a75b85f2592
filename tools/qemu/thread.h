/* The program's threads: the words that each has yet to send, and how the recorder hears of each before it runs. */
#pragma once

#include "qemu/pace.h"
#include "qemu/spin.h"
#include "record/names/allocators.h"
#include "record/qemu/calls.h"

enum { SEND_AT_WORDS = 4096 };

struct thread {
    uint64_t *next; /* in `words` */
    int64_t budget; /* the instructions that it may run before it must see to its pace */
    unsigned vcpu;
    uint64_t random_stream;
    uint64_t id_word; /* which is cleared when it ends, waking whoever joins it */
    struct rounds {   /* of the `rep` instruction that is running */
        uint64_t lone_translation, accesses;
    } rounds;
    struct syscall_message call; /* the latest */
    enum call call_kind;
    struct allocator_call allocator;
    struct pace pace;
    struct spin spin;
    uint64_t words[RUN_MAX_WORDS];
};

extern struct thread *threads[PROTOCOL_MAX_VCPUS]; /* by virtual CPU, whose numbers QEMU reuses */

/* QEMU calls this in the parent, inside its clone call, before 9.0; and in the child since. */
void thread_start(unsigned vcpu);
/* These surround a call that makes a thread. One parent at a time is between them, until its child has a number. */
void thread_begin_clone(const struct thread *parent);
void thread_end_clone(bool succeeded);
/* In a forked process, where it is the only one. */
void thread_survive_fork(struct thread *thread);

/* Sends its words, if it has any. `next_translation` is the number of the one that it runs next, or 0. */
void thread_send(struct thread *thread, uint64_t next_translation);
