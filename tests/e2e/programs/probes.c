/* Loops that each repeat one short sequence, to show what it costs. Usage: probes NAME STEPS
 * STEPS is a multiple of 32, and a step is one copy of the sequence. */
#include <stdint.h>
#include <stdlib.h>
#include <strata/roi.h>
#include <string.h>

static uint64_t words[8] __attribute__((aligned(64))) = {(uint64_t)words};

/* t0 starts as the address in t1, which holds its own address; ft0 and ft1 start as 1. */
#define PROBES(PROBE)                                                                                                  \
    PROBE(multiply, "mul t0, t0, t1")                                                                                  \
    PROBE(divide, "div t0, t0, t1")                                                                                    \
    PROBE(free_divides, "div t0, t1, t1")                                                                              \
    PROBE(fp_add, "fadd.d ft0, ft0, ft1")                                                                              \
    PROBE(fp_minimum, "fmin.d ft0, ft0, ft1")                                                                          \
    PROBE(fp_there_and_back, "fmv.x.d t0, ft0\n fmv.d.x ft0, t0")                                                      \
    PROBE(fp_convert_and_back, "fcvt.l.d t0, ft0\n fcvt.d.l ft0, t0")                                                  \
    PROBE(fp_multiply, "fmul.d ft0, ft0, ft1")                                                                         \
    PROBE(fp_multiply_add, "fmadd.d ft0, ft0, ft1, ft1")                                                               \
    PROBE(fp_move, "fmv.d ft0, ft0")                                                                                   \
    PROBE(fp_divide, "fdiv.d ft0, ft0, ft1")                                                                           \
    PROBE(fp_root, "fsqrt.d ft0, ft0")                                                                                 \
    PROBE(chained_loads, "ld t0, 0(t0)")                                                                               \
    PROBE(free_loads, "ld t0, 0(t1)")                                                                                  \
    PROBE(free_stores, "sd t0, 8(t1)")                                                                                 \
    PROBE(forwarded, "sd t0, 8(t1)\n ld t0, 8(t1)")                                                                    \
    PROBE(partly_covered, "sb t0, 8(t1)\n ld t0, 8(t1)")                                                               \
    PROBE(control_register, "frrm t0")                                                                                 \
    PROBE(fence, "fence")                                                                                              \
    PROBE(atomic, "amoadd.d t0, zero, (t1)")                                                                           \
    PROBE(jump, "j 2f\n nop\n 2:")                                                                                     \
    PROBE(fp_among_integers, "fadd.d ft0, ft1, ft1\n addi t0, t0, 1\n addi t2, t2, 1\n addi a0, a0, 1")                \
    PROBE(system_call, "li a7, 172\n ecall")

#define DEFINE(name, sequence)                                                                                         \
    static void name(long steps) {                                                                                     \
        __asm__ volatile(".option push\n mv t1, %1\n mv t0, t1\n li t2, 1\n fcvt.d.l ft0, t2\n fmv.d ft1, ft0\n"       \
                         ".balign 64\n .option norvc\n"                                                                \
                         "1: .rept 32\n" sequence "\n .endr\n addi %0, %0, -32\n bnez %0, 1b\n .option pop"            \
                         : "+r"(steps)                                                                                 \
                         : "r"(words)                                                                                  \
                         : "t0", "t1", "t2", "a0", "a7", "ft0", "ft1", "memory");                                      \
    }
#define ROW(name, sequence) {#name, name},

PROBES(DEFINE)

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(long steps);
    } probes[] = {PROBES(ROW)};
    for (size_t i = 0; argc == 3 && i < sizeof probes / sizeof *probes; i++) {
        if (strcmp(argv[1], probes[i].name) == 0) {
            long steps = strtol(argv[2], NULL, 10);
            STRATA_ROI_BEGIN(0);
            probes[i].run(steps);
            STRATA_ROI_END(0);
            return 0;
        }
    }
    return 2;
}
