/* Takes signals in the middle of its work, for the tests of recording under QEMU. */
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

static volatile sig_atomic_t caught;
volatile long total;

static void count(int number) {
    (void)number;
    caught = caught + 1;
}

/* Each call stores 8 bytes, and on x86-64 another 64 by a string instruction. */
__attribute__((noinline)) void step(void) {
    total = 1;
#ifdef __x86_64__
    static short words[32];
    void *destination = words;
    size_t rounds = 32;
    __asm__ volatile("rep stosw" : "+D"(destination), "+c"(rounds) : "a"(0) : "memory");
#endif
}

/* The instruction stores what a signal's frame holds, and here that is the program's own doing. */
__attribute__((noinline)) void save_state(void) {
#ifdef __x86_64__
    static _Alignas(16) char area[512];
    __asm__ volatile("fxsave %0" : "=m"(area));
#endif
}

/* Each prefetch is new to QEMU, and follows an indirect jump. */
static int prefetch_while_ticking(void) {
    signal(SIGALRM, count);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
#ifdef __x86_64__
    __asm__ volatile(".rept 40; lea 1f(%%rip), %%rax; jmp *%%rax; 1: mov $64, %%eax; prefetcht0 (%%rax); .endr" ::
                         : "rax");
#endif
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    return 0;
}

static int tick(void) {
    long steps = 0;
    signal(SIGALRM, count);
    save_state();
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    for (; caught < 12; steps++)
        step();
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    printf("%ld\n", steps);
    return 0;
}

/* Waits for SIGINT, and exits with the number that it caught. */
static int await_interrupt(bool handles) {
    if (handles)
        signal(SIGINT, count);
    step();
    puts("ready");
    fflush(stdout);
    while (!caught)
        usleep(1000);
    usleep(50000);
    return caught;
}

int main(int argc, char **argv) {
    if (argc > 1 && strcmp(argv[1], "prefetch") == 0)
        return prefetch_while_ticking();
    return argc > 1 ? await_interrupt(strcmp(argv[1], "handle") == 0) : tick();
}
