/* Threads that meet in the way that the argument names. The work lies between region marks, whose numbers give the
 * order that the synchronisation enforces. */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <strata/roi.h>
#include <string.h>
#include <unistd.h>

enum { THREADS = 4, LONG_WORK = 100000, LOCKINGS = 300 };

static const char *way;
static pthread_barrier_t barrier;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static atomic_int flag, spin_lock = 1;
static volatile int plain_flag;
static int ends[2];
static long total;

static int is(const char *name) {
    return strcmp(way, name) == 0;
}

/* Two instructions a round. */
static void work(long rounds) {
    __asm__ volatile("1: addi %0, %0, -1; bnez %0, 1b" : "+r"(rounds));
}

static void announce(void) {
    if (is("barrier")) {
        pthread_barrier_wait(&barrier);
    } else if (is("condition")) {
        pthread_mutex_lock(&mutex);
        plain_flag = 1;
        pthread_cond_broadcast(&condition);
        pthread_mutex_unlock(&mutex);
    } else if (is("pipe")) {
        total = write(ends[1], "abc", THREADS - 1);
    } else if (is("spin-lock")) {
        atomic_store(&spin_lock, 0);
    } else if (is("volatile")) {
        plain_flag = 1;
    } else {
        atomic_thread_fence(memory_order_release);
        *(volatile int *)&flag = 1;
    }
}

static void await(void) {
    char byte;
    if (is("barrier")) {
        pthread_barrier_wait(&barrier);
    } else if (is("condition")) {
        pthread_mutex_lock(&mutex);
        while (!plain_flag)
            pthread_cond_wait(&condition, &mutex);
        pthread_mutex_unlock(&mutex);
    } else if (is("pipe")) {
        total = read(ends[0], &byte, 1);
    } else if (is("spin-lock")) {
        while (atomic_exchange(&spin_lock, 1)) {
        }
        atomic_store(&spin_lock, 0);
    } else if (is("volatile")) {
        while (!plain_flag) {
        }
    } else {
        if (is("late"))
            usleep(1000);
        while (!atomic_load_explicit(&flag, memory_order_acquire))
            if (is("yield"))
                sched_yield();
    }
}

/* Mostly independent work, with a short critical section. */
static void count_under_lock(void) {
    for (int i = 0; i < LOCKINGS; i++) {
        work(300);
        pthread_mutex_lock(&mutex);
        total++;
        pthread_mutex_unlock(&mutex);
    }
}

static void *run(void *is_announcer) {
    if (is("mutex")) {
        count_under_lock();
    } else if (is("deadlock")) {
        pthread_barrier_wait(&barrier);
        pthread_mutex_lock(&mutex);
    } else if (is_announcer) {
        work(LONG_WORK);
        STRATA_ROI_BEGIN(1);
        announce();
    } else {
        await();
        STRATA_ROI_BEGIN(2);
    }
    return NULL;
}

static void *nothing(void *argument) {
    return argument;
}

int main(int argc, char **argv) {
    pthread_t threads[THREADS];
    way = argv[argc - 1];
    if (pthread_barrier_init(&barrier, NULL, THREADS) || pipe(ends))
        return 1;
    for (int i = 0; is("many") && i < 1500; i++)
        if (pthread_create(threads, NULL, nothing, NULL) || pthread_join(threads[0], NULL))
            return 1;
    STRATA_ROI_BEGIN(0);
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, run, i == 1 ? threads : NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    STRATA_ROI_BEGIN(3);
    printf("%ld\n", total);
    return 0;
}
