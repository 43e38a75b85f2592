/* Six kernels that differ in code, data or predictability, run in bursts of uneven length and order. One kernel runs
 * over both small and large data. Usage: phased [BURSTS]; a burst is about 25 million instructions. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define KERNEL __attribute__((noinline)) static uint64_t

enum { LARGE = 1 << 20, SMALL = 1 << 11, SIDE = 96, SORTED = 4000 };

static uint32_t links[LARGE], near_links[SMALL], keys[SORTED];
static double left[LARGE], right[LARGE], matrices[3][SIDE][SIDE];
static uint64_t seed = 1;

static uint32_t next_random(void) {
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    return seed >> 33;
}

static void link_in_one_cycle(uint32_t *table, uint32_t size) {
    for (uint32_t i = 0; i < size; i++)
        table[i] = i;
    for (uint32_t i = size - 1; i > 0; i--) {
        uint32_t other = next_random() % i, kept = table[i];
        table[i] = table[other];
        table[other] = kept;
    }
}

KERNEL chase(const uint32_t *table, long steps) {
    uint64_t sum = 0;
    for (uint32_t at = 0; steps-- > 0; at = table[at])
        for (int i = 0; i < 4; i++)
            sum = (sum ^ at) * 31 + (sum >> 7);
    return sum;
}

KERNEL stream(long steps) {
    for (long i = 0; i < steps; i++)
        left[i % LARGE] = left[i % LARGE] * 0.5 + right[i % LARGE] + 1;
    return (uint64_t)left[7];
}

KERNEL multiply(long rows) {
    for (long row = 0; row < rows; row++)
        for (int column = 0; column < SIDE; column++)
            for (int i = 0; i < SIDE; i++)
                matrices[2][row % SIDE][column] += matrices[0][row % SIDE][i] * matrices[1][i][column] + 1;
    return (uint64_t)matrices[2][1][1];
}

static int by_value(const void *a, const void *b) {
    return (*(const uint32_t *)a > *(const uint32_t *)b) - (*(const uint32_t *)a < *(const uint32_t *)b);
}

KERNEL sort(long rounds) {
    while (rounds-- > 0) {
        for (int i = 0; i < SORTED; i++)
            keys[i] = next_random();
        qsort(keys, SORTED, sizeof *keys, by_value);
    }
    return keys[9];
}

KERNEL collatz(long starts) {
    uint64_t steps = 0;
    while (starts-- > 0)
        for (uint64_t value = next_random() | 1; value != 1; steps++)
            value = value % 2 ? 3 * value + 1 : value / 2;
    return steps;
}

KERNEL format(long numbers) {
    uint64_t length = 0;
    char text[64];
    while (numbers-- > 0)
        length += snprintf(text, sizeof text, "%u %x", next_random(), next_random());
    return length;
}

int main(int argc, char **argv) {
    long bursts = argc > 1 ? strtol(argv[1], NULL, 10) : 45;
    uint64_t sum = 0;
    link_in_one_cycle(links, LARGE);
    link_in_one_cycle(near_links, SMALL);
    for (long burst = 0; burst < bursts; burst++) {
        long size = 5 + next_random() % 11;
        switch (burst < 7 ? burst : next_random() % 7) {
        case 0: sum += chase(links, 70000 * size); break;
        case 1: sum += chase(near_links, 70000 * size); break;
        case 2: sum += stream(220000 * size); break;
        case 3: sum += multiply(35 * size); break;
        case 4: sum += sort(2 * size); break;
        case 5: sum += collatz(1900 * size); break;
        default: sum += format(3000 * size);
        }
    }
    printf("phased %llx\n", (unsigned long long)sum);
    return 0;
}
