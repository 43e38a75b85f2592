/* Programs with one planted cause of slowness each; the guilty line carries its name. Usage: planted NAME */
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))

/* The matrix and the list are too large for 256 KiB of cache. */
enum { ROWS = 6000, COLUMNS = 24, NODES = 1 << 14, THREADS = 2 };

static long matrix[ROWS][COLUMNS], strided[32][512], counters[THREADS];
static volatile long sink;

/* A row is no power of two, so the columns spread over all the sets. */
APART static void walk_columns(void) {
    long sum = 0;
    for (int column = 0; column < COLUMNS / 3; column++)
        for (int row = 0; row < ROWS; row++)
            sum += ((volatile long *)matrix[row])[column]; /* columns */
    sink = sum;
}

/* 32 lines, all in one set; each load waits for the last. */
APART static void walk_stride(void) {
    long offset = 0;
    for (int lap = 0; lap < 1000; lap++)
        for (int i = 0; i < 32; i++)
            offset = ((volatile long *)strided[i])[offset]; /* stride */
}

APART static void toss_coins(void) {
    uint64_t state = 1, heads = 0;
    for (int i = 0; i < 40000; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        if (state >> 63) /* branch */
            __asm__ volatile("addi %0, %0, 1" : "+r"(heads));
    }
}

struct node {
    struct node *volatile next;
    char rest[56];
};

APART static void chase_pointers(void) {
    struct node *nodes = malloc(NODES * sizeof *nodes), *at = nodes;
    for (uint64_t i = 0; i < NODES; i++)
        nodes[i].next = &nodes[(i * 40501 + 12345) % NODES];
    for (int hop = 0; hop < NODES; hop++)
        at = at->next; /* chase */
    free(nodes);
}

APART static void *count_up(void *counter) {
    for (int i = 0; i < 25000; i++)
        __atomic_fetch_add((long *)counter, 1, __ATOMIC_RELAXED); /* sharing */
    return NULL;
}

APART static void share_falsely(void) {
    pthread_t other;
    pthread_create(&other, NULL, count_up, &counters[1]);
    count_up(&counters[0]);
    pthread_join(other, NULL);
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(void);
    } causes[] = {{"columns", walk_columns},
                  {"stride", walk_stride},
                  {"branch", toss_coins},
                  {"chase", chase_pointers},
                  {"sharing", share_falsely}};
    for (size_t i = 0; argc == 2 && i < sizeof causes / sizeof *causes; i++) {
        if (strcmp(argv[1], causes[i].name) == 0) {
            causes[i].run();
            return 0;
        }
    }
    return 2;
}
