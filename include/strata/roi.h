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

/* NOLINTNEXTLINE(bugprone-macro-parentheses): the text must be a bare string */
#define STRATA_ROI_EMIT(text, value) __asm__ __volatile__(text : : "i"(value) : "memory")

#if defined(__riscv)
#define STRATA_ROI_BEGIN(number) STRATA_ROI_EMIT("slti zero, zero, %0", number)
#define STRATA_ROI_END(number) STRATA_ROI_EMIT("sltiu zero, zero, %0", number)
#elif defined(__aarch64__)
#define STRATA_ROI_BEGIN(number) STRATA_ROI_EMIT("movz xzr, %c0, lsl 48", 0x5000 + (number))
#define STRATA_ROI_END(number) STRATA_ROI_EMIT("movz xzr, %c0, lsl 48", 0x5800 + (number))
#elif defined(__x86_64__)
#define STRATA_ROI_BEGIN(number)                                                                                       \
    STRATA_ROI_EMIT(".byte 0x0f, 0x1f, 0x80; .long %c0", STRATA_ROI_X86_64_BEGIN + (number))
#define STRATA_ROI_END(number) STRATA_ROI_EMIT(".byte 0x0f, 0x1f, 0x80; .long %c0", STRATA_ROI_X86_64_END + (number))
#else
#define STRATA_ROI_BEGIN(number) ((void)0)
#define STRATA_ROI_END(number) ((void)0)
#endif

#endif
