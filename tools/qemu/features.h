/* From 8.2, QEMU's AArch64 processor has the memory copy and set instructions, and reports no accesses for them. They
 * cannot be turned off alone, so the program is told that it lacks them, and its C library uses loads and stores. */
#pragma once

#include <stdint.h>

/* Takes the stack as it is at the program's first instruction. */
void features_hide_memory_instructions(uint64_t *stack);
