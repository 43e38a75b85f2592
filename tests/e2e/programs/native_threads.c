/* Three threads take turns under a mutex and then meet at a barrier. The stores in `critical`, `before_barrier`,
 * `after_barrier` and `after_join` let a test check that a trace's markers keep the orders that the program relies on.
 * With an argument, three threads are instead started and joined that many times. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { THREADS = 3, TURNS = 200 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t barrier;
static volatile long total, sink;

__attribute__((noinline)) void critical(void) {
    total = total + 1;
}

__attribute__((noinline)) void before_barrier(void) {
    sink = 1;
}

__attribute__((noinline)) void after_barrier(void) {
    sink = 2;
}

__attribute__((noinline)) void after_join(void) {
    sink = 3;
}

static void *work(void *unused) {
    pthread_barrier_wait(&barrier);
    for (int i = 0; i < TURNS; i++) {
        pthread_mutex_lock(&mutex);
        critical();
        pthread_mutex_unlock(&mutex);
        if (i % 16 == 0)
            sched_yield();
    }
    before_barrier();
    pthread_barrier_wait(&barrier);
    after_barrier();
    return unused;
}

static void *work_briefly(void *unused) {
    after_barrier();
    return unused;
}

static int fork_and_join(long steps) {
    for (long step = 0; step < steps; step++) {
        pthread_t threads[THREADS];
        for (int i = 0; i < THREADS; i++)
            pthread_create(&threads[i], NULL, work_briefly, NULL);
        for (int i = 0; i < THREADS; i++)
            pthread_join(threads[i], NULL);
    }
    return 0;
}

int main(int argc, char **argv) {
    if (argc > 1)
        return fork_and_join(strtol(argv[1], NULL, 10));
    pthread_t threads[THREADS];
    pthread_barrier_init(&barrier, NULL, THREADS);
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    after_join();
    printf("%ld\n", total);
    return 0;
}
