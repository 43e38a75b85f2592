#include "qemu/thread.h"

#include "base/random.h"
#include "qemu/channel.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

struct thread *threads[PROTOCOL_MAX_VCPUS];
atomic_uint thread_count;

static pthread_mutex_t clone_lock = PTHREAD_MUTEX_INITIALIZER, numbering_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t child_numbered = PTHREAD_COND_INITIALIZER;
static unsigned parent_vcpu, child_number;

static unsigned take_number(uint64_t vcpu) {
    if (!channel_is_open()) /* in a forked process, the lock's holder may be gone */
        return thread_count++;
    pthread_mutex_lock(&numbering_lock);
    unsigned number = thread_count++;
    if (number)
        channel_send(MESSAGE_BIRTH, parent_vcpu, &vcpu, sizeof vcpu);
    pthread_cond_signal(&child_numbered);
    pthread_mutex_unlock(&numbering_lock);
    return number;
}

void thread_start(uint64_t plugin, unsigned vcpu) {
    (void)plugin;
    unsigned number = take_number(vcpu);
    if (vcpu >= PROTOCOL_MAX_VCPUS || (!threads[vcpu] && !(threads[vcpu] = malloc(sizeof(struct thread))))) {
        channel_flush();
        _exit(EXIT_FAILURE);
    }
    struct thread *thread = threads[vcpu];
    thread->count = 0;
    thread->send_at = SEND_AT_WORDS;
    thread->vcpu = vcpu;
    thread->random_stream = mix64(number);
}

void thread_begin_clone(const struct thread *parent) {
    pthread_mutex_lock(&clone_lock);
    parent_vcpu = parent->vcpu;
    child_number = thread_count;
}

void thread_end_clone(bool succeeded) {
    pthread_mutex_lock(&numbering_lock);
    while (succeeded && thread_count == child_number)
        pthread_cond_wait(&child_numbered, &numbering_lock);
    pthread_mutex_unlock(&numbering_lock);
    pthread_mutex_unlock(&clone_lock);
}
