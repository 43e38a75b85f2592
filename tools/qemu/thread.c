#include "qemu/thread.h"

#include "base/random.h"
#include "qemu/channel.h"
#include "qemu/guest.h"

#include <stdlib.h>
#include <unistd.h>

struct thread *threads[PROTOCOL_MAX_VCPUS];

static pthread_mutex_t clone_lock = PTHREAD_MUTEX_INITIALIZER, numbering_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t child_numbered = PTHREAD_COND_INITIALIZER;
static unsigned parent_vcpu, child_number;
static uint64_t child_id_word;
static atomic_uint thread_count; /* of all that there have been */

/* Each process has its own, or they would all choose the same names for their temporary files. */
static uint64_t random_stream_of(unsigned number) {
    return mix64((uint64_t)channel_process() << 32 | number);
}

void thread_start(unsigned vcpu) {
    if (vcpu >= PROTOCOL_MAX_VCPUS || (!threads[vcpu] && !(threads[vcpu] = calloc(1, sizeof(struct thread))))) {
        channel_send_word(MESSAGE_BIRTH, parent_vcpu, PROTOCOL_MAX_VCPUS);
        _exit(EXIT_FAILURE);
    }
    struct thread *thread = threads[vcpu];
    thread->next = thread->words;
    thread->vcpu = vcpu;
    thread->id_word = child_id_word;
    pace_add(thread);
    pthread_mutex_lock(&numbering_lock);
    if (thread_count)
        channel_send_word(MESSAGE_BIRTH, parent_vcpu, vcpu);
    thread->random_stream = random_stream_of(thread_count++);
    pthread_cond_signal(&child_numbered);
    pthread_mutex_unlock(&numbering_lock);
}

void thread_begin_clone(const struct thread *parent) {
    pthread_mutex_lock(&clone_lock);
    parent_vcpu = parent->vcpu;
    child_number = thread_count;
    child_id_word = clone_id_word(guest.is_x86, &parent->call);
}

void thread_end_clone(bool succeeded) {
    pthread_mutex_lock(&numbering_lock);
    while (succeeded && thread_count == child_number)
        pthread_cond_wait(&child_numbered, &numbering_lock);
    pthread_mutex_unlock(&numbering_lock);
    pthread_mutex_unlock(&clone_lock);
}

void thread_survive_fork(struct thread *thread) {
    pthread_mutex_init(&clone_lock, NULL);
    pthread_mutex_init(&numbering_lock, NULL);
    thread->random_stream = random_stream_of(thread_count++);
    pace_forget_others(thread);
}

void thread_send(struct thread *thread, uint64_t next_translation) {
    const uint64_t *first = thread->words;
    while (first < thread->next && *first >> WORD_ACCESS_SHIFT) /* QEMU's own, made between translations */
        first++;
    if (first < thread->next) {
        *thread->next++ = next_translation;
        channel_send(MESSAGE_RUN, thread->vcpu, first, (size_t)(thread->next - first) * sizeof *first);
    }
    thread->next = thread->words;
}
