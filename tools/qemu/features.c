#include "qemu/features.h"

#include <elf.h>

enum { AARCH64_HWCAP2_MOPS_BIT = 43 };

/* The stack holds the count of arguments, the arguments, the environment and the auxiliary vector. */
void features_hide_memory_instructions(uint64_t *stack) {
    uint64_t *word = stack + 1 + stack[0] + 1;
    while (*word)
        word++;
    for (word++; word[0] != AT_NULL; word += 2)
        if (word[0] == AT_HWCAP2)
            word[1] &= ~(UINT64_C(1) << AARCH64_HWCAP2_MOPS_BIT);
}
