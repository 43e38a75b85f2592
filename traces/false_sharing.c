/* Four threads each count in a word of their own. Packed, the four words share one cache line, which every store must
 * take from the other cores. Padded, each has a line to itself.
 *
 * Usage: false_sharing [packed|padded] */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

enum { THREADS = 4, ROUNDS = 20000, WORDS_IN_LINE = 8 };

static _Alignas(64) atomic_long counters[THREADS * WORDS_IN_LINE];

/* Counts the odd numbers of a pseudo-random sequence. The count is atomic, as one that others may read must be. */
static void *count(void *argument) {
    atomic_long *counter = argument;
    unsigned long state = 1;
    for (int round = 0; round < ROUNDS; round++) {
        state = state * 6364136223846793005UL + 1442695040888963407UL;
        atomic_fetch_add_explicit(counter, (long)(state >> 40 & 1), memory_order_relaxed);
    }
    return NULL;
}

int main(int argc, char **argv) {
    const char *layout = argc > 1 ? argv[1] : "packed";
    int spacing = strcmp(layout, "padded") == 0 ? WORDS_IN_LINE : 1;
    if (spacing == 1 && strcmp(layout, "packed") != 0) {
        fputs("Usage: false_sharing [packed|padded]\n", stderr);
        return 2;
    }
    /* The main thread is one of the four. */
    pthread_t threads[THREADS];
    for (int i = 1; i < THREADS; i++)
        if (pthread_create(&threads[i], NULL, count, (void *)&counters[i * spacing]) != 0)
            return 1;
    count((void *)counters);
    long total = counters[0];
    for (int i = 1; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        total += counters[i * spacing];
    }
    printf("total %ld\n", total);
    return 0;
}
