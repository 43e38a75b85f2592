/* Each round writes a buffer of its own, and then reads it in a marked region. Usage: fresh_data ROUNDS */
#include <stdlib.h>
#include <strata/roi.h>

enum { MOST_ROUNDS = 4, LINES = 4096, WORDS = 8 };
static _Alignas(4096) volatile long buffers[MOST_ROUNDS][LINES][WORDS];

/* Its branch follows a pattern that a predictor needs many turns to learn. */
__attribute__((noinline)) static long read_all(int round) {
    long sum = 0;
    for (int line = 0; line < LINES; line++)
        if (0x9e3779b97f4a7c15 >> line % 64 & 1)
            sum += buffers[round][line][0];
    return sum;
}

int main(int argc, char **argv) {
    long sum = 0, rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
    for (int round = 0; round < rounds && round < MOST_ROUNDS; round++) {
        for (int line = 0; line < LINES; line++)
            buffers[round][line][0] = 1;
        sum += round ? 0 : read_all(round);
        STRATA_ROI_BEGIN(0);
        sum += read_all(round);
        STRATA_ROI_END(0);
    }
    return !sum;
}
