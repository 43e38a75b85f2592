/* The system calls that matter to a recording, whose numbers differ between the two architectures. */
#pragma once

#include "record/qemu/protocol.h"

#include <linux/futex.h>
#include <sched.h>
#include <stdbool.h>

enum call {
    CALL_OTHER,
    CALL_QUICK, /* any other that never sleeps and wakes nobody */
    CALL_BRK,
    CALL_MMAP,
    CALL_MUNMAP,
    CALL_REMAP, /* any other that can make memory unreadable */
    CALL_CLONE,
    CALL_FORK,
    CALL_EXECVE,
    CALL_EXECVEAT,
    CALL_EXIT,
    CALL_EXIT_GROUP,
    CALL_WAIT4,
    CALL_WAITID,
    CALL_FUTEX,
    CALL_YIELD,
    CALL_KILL, /* of a process or a thread, with the signal as its second argument */
    CALL_TGKILL,
    CALL_SIGTIMEDWAIT,
    CALL_READ,
    CALL_WRITE,
    CALL_CLOSE,
    CALL_DUP_OVER,
    CALL_OPENAT,
    CALL_GETRANDOM,
    CALL_GETAFFINITY,
};

static inline enum call call_of(bool is_x86, int64_t number) {
    enum { NUMBERS = 323 };
    /* clang-format off */
    static const uint8_t x86_64[NUMBERS] = {
        [5] = CALL_QUICK, [8] = CALL_QUICK, [13] = CALL_QUICK, [14] = CALL_QUICK, [15] = CALL_QUICK, [28] = CALL_QUICK,
        [39] = CALL_QUICK, [96] = CALL_QUICK, [186] = CALL_QUICK, [228] = CALL_QUICK, [262] = CALL_QUICK,
        [12] = CALL_BRK, [9] = CALL_MMAP, [11] = CALL_MUNMAP, [10] = CALL_REMAP, [25] = CALL_REMAP, [67] = CALL_REMAP,
        [56] = CALL_CLONE, [57] = CALL_FORK, [58] = CALL_FORK, [59] = CALL_EXECVE, [322] = CALL_EXECVEAT,
        [60] = CALL_EXIT, [231] = CALL_EXIT_GROUP, [61] = CALL_WAIT4, [247] = CALL_WAITID, [202] = CALL_FUTEX,
        [24] = CALL_YIELD, [62] = CALL_KILL, [200] = CALL_KILL, [234] = CALL_TGKILL, [128] = CALL_SIGTIMEDWAIT,
        [0] = CALL_READ, [19] = CALL_READ, [45] = CALL_READ, [47] = CALL_READ,
        [1] = CALL_WRITE, [20] = CALL_WRITE, [44] = CALL_WRITE, [46] = CALL_WRITE,
        [3] = CALL_CLOSE, [33] = CALL_DUP_OVER, [292] = CALL_DUP_OVER, [257] = CALL_OPENAT,
        [318] = CALL_GETRANDOM, [204] = CALL_GETAFFINITY};
    static const uint8_t aarch64[NUMBERS] = {
        [80] = CALL_QUICK, [62] = CALL_QUICK, [134] = CALL_QUICK, [135] = CALL_QUICK, [139] = CALL_QUICK,
        [233] = CALL_QUICK, [172] = CALL_QUICK, [169] = CALL_QUICK, [178] = CALL_QUICK, [113] = CALL_QUICK,
        [79] = CALL_QUICK,
        [214] = CALL_BRK, [222] = CALL_MMAP, [215] = CALL_MUNMAP, [226] = CALL_REMAP, [216] = CALL_REMAP,
        [197] = CALL_REMAP, [220] = CALL_CLONE, [221] = CALL_EXECVE, [281] = CALL_EXECVEAT,
        [93] = CALL_EXIT, [94] = CALL_EXIT_GROUP, [260] = CALL_WAIT4, [95] = CALL_WAITID, [98] = CALL_FUTEX,
        [124] = CALL_YIELD, [129] = CALL_KILL, [130] = CALL_KILL, [131] = CALL_TGKILL, [137] = CALL_SIGTIMEDWAIT,
        [63] = CALL_READ, [65] = CALL_READ, [207] = CALL_READ, [212] = CALL_READ,
        [64] = CALL_WRITE, [66] = CALL_WRITE, [206] = CALL_WRITE, [211] = CALL_WRITE,
        [57] = CALL_CLOSE, [24] = CALL_DUP_OVER, [56] = CALL_OPENAT,
        [278] = CALL_GETRANDOM, [123] = CALL_GETAFFINITY};
    /* clang-format on */
    return (uint64_t)number < NUMBERS ? (enum call)(is_x86 ? x86_64 : aarch64)[number] : CALL_OTHER;
}

static inline bool call_makes_thread(enum call kind, const struct syscall_message *call) {
    return kind == CALL_CLONE && (call->arguments[0] & CLONE_VM) && !(call->arguments[0] & CLONE_VFORK);
}

static inline bool call_forks(enum call kind, const struct syscall_message *call) {
    return kind == CALL_FORK || (kind == CALL_CLONE && !call_makes_thread(kind, call));
}

static inline uint64_t clone_id_word(bool is_x86, const struct syscall_message *call) {
    return call->arguments[is_x86 ? 3 : 4];
}

static inline bool futex_waits(const struct syscall_message *call) {
    int operation = (int)call->arguments[1] & FUTEX_CMD_MASK;
    return operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET || operation == FUTEX_LOCK_PI ||
           operation == FUTEX_TRYLOCK_PI || operation == FUTEX_WAIT_REQUEUE_PI;
}
