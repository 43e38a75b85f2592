/* A little of everything that a machine has a setting for. With an argument, three more threads share the work. */
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum { WORDS = 1 << 17, ROUNDS = 1500, THREADS = 4 };

static unsigned long table[WORDS];
static volatile unsigned long slots[16];
static unsigned long total;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static __attribute__((noinline)) unsigned long descend(unsigned long value, unsigned depth) {
    if (!depth)
        return value;
    volatile unsigned long kept = descend(value * 3 + 1, depth - 1);
    return kept ^ depth;
}

static unsigned long halve(unsigned long value) {
    return value / (slots[1] | 2);
}

static unsigned long measure(unsigned long value) {
    double real = (double)(value & 0xffff) + 1;
    return (unsigned long)(sqrt(copysign(real, (double)value) * real + 2) / real * real + real);
}

static unsigned long recurse(unsigned long value) {
    return descend(value, value % 7);
}

static void *work(void *seed) {
    static unsigned long (*const volatile steps[])(unsigned long) = {halve, measure, recurse};
    unsigned long state = (unsigned long)seed, sum = 0;
    for (unsigned long round = 0; round < ROUNDS; round++) {
        state = state * 6364136223846793005UL + 1442695040888963407UL;
        table[round * 8] += round;
        sum += state >> 63 ? table[(state >> 20) % WORDS] : steps[round % 3](state);
        slots[sum % 4] = round;
        sum += slots[round % 4];
        if (round % 64 == 0) {
            pthread_mutex_lock(&lock);
            __atomic_fetch_add(&total, sum + (unsigned long)getpid() + (unsigned long)rint(1.5 * (double)round),
                               __ATOMIC_SEQ_CST);
            __atomic_thread_fence(__ATOMIC_SEQ_CST);
            pthread_mutex_unlock(&lock);
        }
    }
    return NULL;
}

int main(int argc, char **argv) {
    pthread_t others[THREADS];
    int count = argv[argc - 1] == argv[0] ? 1 : THREADS;
    for (int i = 1; i < count; i++)
        pthread_create(&others[i], NULL, work, &table[i]);
    work(NULL);
    for (int i = 1; i < count; i++)
        pthread_join(others[i], NULL);
    return EXIT_SUCCESS;
}
