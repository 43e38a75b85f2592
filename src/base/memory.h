/* Allocation that never returns NULL. Sizes that come from input meet a stated limit first, so a failure here means
 * that the host is out of memory: the process says so and ends with status 1. Release with free. */
#pragma once

#include "base/util.h"

/* Zeroed. */
void *allocate(size_t count, size_t size) __attribute__((malloc, returns_nonnull));
/* Any added part is not zeroed. */
void *reallocate(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
char *text_copy(const char *text) __attribute__((returns_nonnull));
char *text_format(const char *format, ...) PRINTF_LIKE(1) __attribute__((returns_nonnull));

/* Returns the array with room for `needed` items, doubling *capacity as often as that takes. */
void *reserve(void *items, size_t *capacity, size_t needed, size_t item_size) __attribute__((returns_nonnull));

/* Grows an array by one item and names that item: `APPEND(names, count, capacity) = name;` */
#define APPEND(items, count, capacity)                                                                                 \
    (*((items) = reserve(items, &(capacity), (count) + 1, sizeof(__typeof__(*(items)))), &(items)[(count)++]))

/* Asks that the heap's next 6 MiB be huge pages, which saves 2% of a replay in page faults and the host's TLB misses.
 * It changes how the whole process allocates, so only a program's `main` should call it. */
void prefer_huge_pages(void);
