/* Writes to as many new pages as its argument says, and then reads another line of each. With a second argument, it and
 * another thread then both do the same to those pages and to as many more. */
#include <pthread.h>
#include <stdlib.h>

enum { PAGE = 4096 };

static _Alignas(PAGE) volatile char pages[600][PAGE];
static long count;

static void *touch(void *sum) {
    for (long page = 0; page < count; page++) {
        pages[page][0] = 1;
        *(int *)sum += pages[page][PAGE / 2];
    }
    return NULL;
}

int main(int argc, char **argv) {
    int sums[2] = {0};
    count = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    touch(sums);
    if (argc > 2) {
        pthread_t other;
        count *= 2;
        pthread_create(&other, NULL, touch, &sums[1]);
        touch(sums);
        pthread_join(other, NULL);
    }
    return sums[0] + sums[1];
}
