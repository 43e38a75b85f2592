/* What the program is told of its processors. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Rewrites an answer of sched_getaffinity. */
void processors_fill_mask(unsigned count, uint8_t *mask, size_t size);

/* The program has just opened `path`. If that is one of the kernel's lists of processors, from which sysconf takes its
 * answers, the descriptor now reads a list of `count`. */
void processors_replace_list(unsigned count, const char *path, int descriptor);
