/* Microbenchmarks that show a machine's shape from outside. Each repeats one step, so the difference between two runs
 * gives the cost of a step. Usage: micro KIND SIZE STEPS */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { LINE = 64, MOST_LINES = 1 << 17, PAGE = 4096 };

static struct line {
    struct line *next;
    char rest[LINE - sizeof(void *)];
} lines[MOST_LINES] __attribute__((aligned(PAGE)));

static struct line *ring(long first, long count) {
    for (long i = 0; i < count; i++)
        lines[first + i].next = &lines[first + (i + 1) % count];
    return &lines[first];
}

/* A step is one load that needs the one before, round SIZE lines. */
static void chase(long size, long steps) {
    struct line *at = ring(0, size);
    while (steps--)
        __asm__ volatile("ld %0, 0(%0)" : "+r"(at) : : "memory");
}

/* A step is one load that needs no other, round SIZE lines; SIZE is a power of two. */
static void scan(long size, long steps) {
    for (long i = 0; i < steps; i++)
        __asm__ volatile("ld t0, 0(%0)" : : "r"(&lines[i & (size - 1)]) : "t0");
}

/* A step is a miss in each of two chains, with SIZE instructions from one load to the other. They overlap only if both
 * fit in the ROB. */
static void window(long size, long steps) {
    enum { CHAIN = 2048 };
    struct line *first = ring(0, CHAIN), *second = ring(CHAIN, CHAIN);
    __asm__ volatile(".option push\n.option norvc\n"
                     "la t2, 2f\n sub t2, t2, %3\n la t1, 3f\n sub t1, t1, %3\n"
                     "1: ld %0, 0(%0)\n jr t2\n .rept 256\n nop\n .endr\n"
                     "2: ld %1, 0(%1)\n jr t1\n .rept 256\n nop\n .endr\n"
                     "3: addi %2, %2, -1\n bnez %2, 1b\n"
                     ".option pop"
                     : "+r"(first), "+r"(second), "+r"(steps)
                     : "r"(4 * (size - 2))
                     : "t1", "t2", "memory");
}

/* A step is a branch, on a random bit if SIZE is 1, whose two ways are the same. The bit is ready long before. */
static void branch(long size, long steps) {
    uint64_t state = 1;
    for (; steps > 0; steps -= 64) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        uint64_t bits = (state ^ state >> 32) * size;
        __asm__ volatile(".rept 64\n bltz %0, 1f\n nop\n 1: slli %0, %0, 1\n .rept 8\n nop\n .endr\n .endr"
                         : "+r"(bits));
    }
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(long size, long steps);
    } kinds[] = {{"chase", chase}, {"scan", scan}, {"window", window}, {"branch", branch}};
    for (size_t i = 0; argc == 4 && i < sizeof kinds / sizeof *kinds; i++) {
        if (strcmp(argv[1], kinds[i].name) == 0) {
            kinds[i].run(strtol(argv[2], NULL, 10), strtol(argv[3], NULL, 10));
            return 0;
        }
    }
    return 2;
}
