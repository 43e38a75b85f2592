/* The same mix of misses, hits and unpredictable branches for as long as it is left to run. */
#include <stdint.h>

enum { SLOTS = 1 << 19, HOT_SLOTS = 1 << 10 };

static volatile uint64_t table[SLOTS];

int main(void) {
    for (uint64_t state = 1;;) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        if (state >> 60)
            table[(state >> 32) % HOT_SLOTS] += state;
        else
            table[(state >> 32) % SLOTS] ^= state;
    }
}
