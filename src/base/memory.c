#include "base/memory.h"

#include <malloc.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void *checked(void *memory) {
    if (!memory) {
        fputs("strata: out of memory; use a smaller machine or input, or raise the memory limit\n", stderr);
        _Exit(1);
    }
    return memory;
}

void *allocate(size_t count, size_t size) {
    return checked(calloc(count ? count : 1, size ? size : 1));
}

void *reallocate(void *memory, size_t count, size_t size) {
    return checked(reallocarray(memory, count ? count : 1, size ? size : 1));
}

char *text_copy(const char *text) {
    return checked(strdup(text));
}

char *text_format(const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return checked(length < 0 ? NULL : text);
}

void *reserve(void *items, size_t *capacity, size_t needed, size_t item_size) {
    if (items && needed <= *capacity)
        return items;
    *capacity = round_up_to_power_of_two(max_u64(needed, 8));
    return reallocate(items, *capacity, item_size);
}

void prefer_huge_pages(void) {
    enum { HUGE_PAGE = 2 << 20, HUGE_HEAP = 3 * HUGE_PAGE, GLIBC_DEFAULT = 128 << 10 };
    static void *volatile skipped; /* never touched; it grows the heap, and moves its free space to a page's edge */
    if (skipped)
        return;
    char *end = sbrk(0);
    size_t gap = 2 * (size_t)HUGE_PAGE - (uintptr_t)end % HUGE_PAGE;
    mallopt(M_MMAP_THRESHOLD, HUGE_HEAP);
    mallopt(M_TOP_PAD, HUGE_HEAP + GLIBC_DEFAULT);
    skipped = malloc(gap);
    madvise(end + gap, HUGE_HEAP, MADV_HUGEPAGE);
    mallopt(M_TRIM_THRESHOLD, 2 * HUGE_HEAP);
    /* Large arrays that do not fit are mapped as usual, and cost nothing until they are touched. */
    mallopt(M_MMAP_THRESHOLD, GLIBC_DEFAULT);
    mallopt(M_TOP_PAD, GLIBC_DEFAULT);
}
