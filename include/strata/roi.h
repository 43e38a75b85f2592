/* Marks a program's regions of interest, for `strata record --roi`:
 *
 *     STRATA_ROI_BEGIN(0);
 *     solve(&problem);
 *     STRATA_ROI_END(0);
 *
 * The argument numbers the region: a constant from 0 to STRATA_ROI_MAX. Each mark is one instruction that does
 * nothing on real hardware, and the compiler moves no memory access across it. For C and C++, with GCC or Clang. */
#ifndef STRATA_ROI_H
#define STRATA_ROI_H

#define STRATA_ROI_MAX 2047

/* A mark's encoding is one of these, plus the region's number shifted left by the architecture's SHIFT. */
#define STRATA_ROI_RISCV_BEGIN 0x00002013 /* slti zero, zero, NUMBER */
#define STRATA_ROI_RISCV_END 0x00003013   /* sltiu zero, zero, NUMBER */
#define STRATA_ROI_RISCV_SHIFT 20
#define STRATA_ROI_AARCH64_BEGIN 0xd2ea001f /* movz xzr, 0x5000 + NUMBER, lsl 48 */
#define STRATA_ROI_AARCH64_END 0xd2eb001f   /* movz xzr, 0x5800 + NUMBER, lsl 48 */
#define STRATA_ROI_AARCH64_SHIFT 5
/* On x86-64 it is the displacement of a seven-byte nop, after the bytes 0f 1f 80. */
#define STRATA_ROI_X86_64_BEGIN 0x53540000
#define STRATA_ROI_X86_64_END 0x53550000
#define STRATA_ROI_X86_64_SHIFT 0

#if defined(__riscv)
#define STRATA_ROI_MARK(edge, number)                                                                                  \
    STRATA_ROI_EMIT(".insn 4,", STRATA_ROI_RISCV_##edge, STRATA_ROI_RISCV_SHIFT, number)
#elif defined(__aarch64__)
#define STRATA_ROI_MARK(edge, number)                                                                                  \
    STRATA_ROI_EMIT(".inst", STRATA_ROI_AARCH64_##edge, STRATA_ROI_AARCH64_SHIFT, number)
#elif defined(__x86_64__)
#define STRATA_ROI_MARK(edge, number)                                                                                  \
    STRATA_ROI_EMIT(".byte 0x0f, 0x1f, 0x80; .long", STRATA_ROI_X86_64_##edge, STRATA_ROI_X86_64_SHIFT, number)
#else
#define STRATA_ROI_MARK(edge, number) ((void)0)
#endif

#ifdef __riscv
#define STRATA_ROI_OPERAND " %0"
#else
#define STRATA_ROI_OPERAND " %c0"
#endif
#define STRATA_ROI_EMIT(directive, base, shift, number)                                                                \
    __asm__ __volatile__(directive STRATA_ROI_OPERAND                                                                  \
                         :                                                                                             \
                         : "i"((long)(base) + ((long)((number)&STRATA_ROI_MAX) << (shift)))                            \
                         : "memory")

#define STRATA_ROI_BEGIN(number) STRATA_ROI_MARK(BEGIN, number)
#define STRATA_ROI_END(number) STRATA_ROI_MARK(END, number)

#endif
