/* Steady work that now and then touches a new page, and more seldom makes a system call. */
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { PAGES = 120, STEPS = 8000 };

static volatile uint64_t sink;

int main(void) {
    volatile char *pages = sbrk((intptr_t)PAGES * 4096);
    for (long page = 0; page < PAGES; page++) {
        uint64_t value = pages[page * 4096];
        for (int i = 0; i < STEPS; i++)
            value = value * value + 12345;
        sink = value + (page % 4 ? 0 : syscall(SYS_getpid));
    }
    return 0;
}
