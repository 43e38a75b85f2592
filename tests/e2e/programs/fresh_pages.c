/* Writes to as many new pages as its argument says, and then reads another line of each. */
#include <stdlib.h>

enum { PAGE = 4096 };

static _Alignas(PAGE) volatile char pages[300][PAGE];

int main(int argc, char **argv) {
    long count = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    int sum = 0;
    for (long page = 0; page < count; page++) {
        pages[page][0] = 1;
        sum += pages[page][PAGE / 2];
    }
    return sum;
}
