/* The system calls in which Linux copies as many bytes as it returns, to or from the program's memory. */
#pragma once

#include "trace/source.h"

/* A MARKER_KERNEL_COPY, or no marker if the call copied nothing. */
static inline struct marker copy_marker(enum trace_isa isa, uint32_t thread, int64_t number, int64_t result) {
    /* read, write, readv, writev, pread, pwrite, preadv, pwritev, sendto, recvfrom, sendmsg and recvmsg */
    static const int64_t x86_64[] = {0, 1, 19, 20, 17, 18, 295, 296, 44, 45, 46, 47};
    static const int64_t generic[] = {63, 64, 65, 66, 67, 68, 69, 70, 206, 207, 211, 212};
    for (size_t i = 0; result > 0 && i < COUNT_OF(generic); i++)
        if (number == (isa == ISA_X86_64 ? x86_64 : generic)[i])
            return (struct marker){MARKER_KERNEL_COPY, thread, (uint64_t)result};
    return (struct marker){0};
}
