/* Runs each form of prefetch and cache maintenance in a marked region, and prints the accesses that they stand for. */
#include <stdint.h>
#include <stdio.h>
#include <strata/roi.h>

enum { ROUNDS = 3 };
static char area[4096] __attribute__((aligned(512)));

static void expect(const char *kind, uintptr_t address, unsigned long size) {
    printf("%s=%#lx:%lu\n", kind, (unsigned long)address, size);
}

/* In each, the first address is in a register that is overwritten at once, so an emulator need never compute it. */
static void hint(uintptr_t at, uintptr_t step) {
    uintptr_t scratch;
    STRATA_ROI_BEGIN(0);
#if defined(__x86_64__)
    __asm__ volatile("imul $3, %2, %0; add %1, %0; prefetcht0 (%0); mov $0, %0\n"
                     "prefetchnta -8(%1, %2, 8); prefetchw 0x1000(%1); mov %2, %%r13; prefetcht2 0x40(, %%r13, 4)\n"
                     "prefetcht1 %3; clflush 64(%1)"
                     : "=&r"(scratch)
                     : "r"(at), "r"(step), "m"(area[9])
                     : "r13");
#elif defined(__aarch64__)
    __asm__ volatile("add %0, %1, %2, lsl 1; add %0, %0, %2; prfm pldl1keep, [%0]; mov %0, -1\n"
                     "add %0, %2, %0; prfm pldl2strm, [%1, %w0, sxtw 3]; prfm pstl1keep, [%1, 0x1000]\n"
                     "lsl %0, %2, 2; add %0, %0, 0x41; prfum pldl3keep, [%0, -1]\n"
                     "prfm pldl1keep, [%3, xzr]; add %0, %1, 64; dc civac, %0; dc zva, %1; mov %0, 0"
                     : "=&r"(scratch)
                     : "r"(at), "r"(step), "r"(&area[9])
                     : "memory");
#else
    (void)scratch;
    __asm__ volatile("add t0, %0, %1; add t0, t0, %1; add t0, t0, %1; ori x0, t0, 1; ori x0, %0, -32 + 3"
                     :
                     : "r"(at), "r"(step)
                     : "t0");
#endif
    STRATA_ROI_END(0);
    expect("prefetch", at + 3 * step, 1);
#ifdef __riscv
    expect("prefetch", at - 32, 1);
#else
    expect("prefetch", at + 8 * step - 8, 1);
    expect("prefetch", at + 0x1000, 1);
    expect("prefetch", 0x40 + 4 * step, 1); /* where nothing is mapped */
    expect("prefetch", (uintptr_t)&area[9], 1);
    expect("clean", at + 64, 1);
    expect("invalidate", at + 64, 1);
#endif
#ifdef __aarch64__
    __asm__("mrs %0, dczid_el0" : "=r"(scratch));
    unsigned long size = 4UL << (scratch & 15);
    expect("store", at & -size, size);
#endif
}

int main(void) {
    for (uintptr_t round = 0; round < ROUNDS; round++)
        hint((uintptr_t)area + 700 * round, 5 * round);
}
