/* Two threads that wait for each other, in the way that the argument names. */
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <string.h>

enum { ROUNDS = 40, STEPS = 3000 };

static struct {
    _Alignas(64) atomic_int flag;
    volatile int near;
    _Alignas(64) volatile int far;
} words;
static _Alignas(64) sem_t turns[2];
static _Alignas(64) const char *how;

static void work(void) {
    unsigned long value = 1;
    for (int i = 0; i < STEPS; i++)
        __asm__ volatile("" : "=r"(value) : "0"(value * 3 + 1));
}

static void await_flag(int value) {
    while (atomic_load_explicit(&words.flag, memory_order_acquire) != value)
        continue;
}

static void take_turns_asleep(int number) {
    for (int round = 0; round < ROUNDS; round++) {
        sem_wait(&turns[number]);
        work();
        sem_post(&turns[!number]);
    }
}

static void take_turns_spinning(int number) {
    for (int round = 0; round < ROUNDS; round++) {
        await_flag(2 * round + number);
        work();
        words.flag++;
    }
}

static void count(void) {
    for (int round = 0; round < ROUNDS; round++) {
        work();
        atomic_fetch_add_explicit(&words.flag, 1, memory_order_relaxed);
    }
}

static void write_then_raise_flag(volatile int *word) {
    for (int round = 0; round < ROUNDS; round++) {
        work();
        *word = round;
    }
    work();
    words.flag = 1;
}

static void *run(void *is_second) {
    if (strcmp(how, "sleep") == 0)
        take_turns_asleep(!!is_second);
    else if (strcmp(how, "spin") == 0)
        take_turns_spinning(!!is_second);
    else if (strcmp(how, "count") == 0)
        count();
    else if (is_second)
        await_flag(1);
    else
        write_then_raise_flag(strcmp(how, "near") == 0 ? &words.near : &words.far);
    return NULL;
}

int main(int argc, char **argv) {
    pthread_t second;
    how = argv[argc - 1];
    sem_init(&turns[0], 0, 1);
    sem_init(&turns[1], 0, 0);
    pthread_create(&second, NULL, run, &second);
    run(NULL);
    return pthread_join(second, NULL);
}
