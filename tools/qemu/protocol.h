/* What the plugin sends to the recorder over a socket: messages, each a header and `size` bytes. Their order is one in
 * which the threads' atomic operations and system calls really happened. */
#pragma once

#include <stdint.h>

/* A thread goes by the number of its virtual CPU, which QEMU may give to another once it has ended. */
enum { PROTOCOL_VERSION = 3, PROTOCOL_MAX_VCPUS = 1 << 14 };

enum message_kind {
    MESSAGE_START,   /* struct start_message; always the first */
    MESSAGE_MAPPING, /* struct mapping_message, then a path and its zero byte */
    MESSAGE_CODE,    /* struct code_message, each instruction's length as a byte, then their bytes */
    MESSAGE_RUN,     /* words: a translation's number, then its accesses, and so on; last, the next one's number or 0 */
    MESSAGE_SYSCALL, /* struct syscall_message, before the call */
    MESSAGE_RETURN,  /* the same, after it */
    MESSAGE_BIRTH,   /* a uint64_t: the virtual CPU of a thread that this one has made */
};

struct message_header {
    uint16_t kind, vcpu;
    uint32_t size;
};

struct start_message {
    uint64_t protocol_version;
    uint64_t code_start; /* of the program's first executable segment; 0 if unknown */
};

struct mapping_message {
    uint64_t address, file_offset;
};

/* A translation: a run of instructions that QEMU executes as one. They are numbered from 1 in the order sent. */
struct code_message {
    uint64_t pc, count;
};

struct syscall_message {
    int64_t number, result;
    uint64_t arguments[6];
};

enum {
    TRANSLATION_MAX_LENGTH = 512,
    INSTRUCTION_MAX_BYTES = 16,
    RUN_MAX_WORDS = 1 << 15,
    MESSAGE_MAX_BYTES = RUN_MAX_WORDS * 8,
};

/* An access word, from the lowest bit: address, log2 of the size, whether it stores, the instruction's place in its
 * translation, and a set top bit. */
enum { WORD_SIZE_SHIFT = 50, WORD_STORE_SHIFT = 53, WORD_PLACE_SHIFT = 54, WORD_ACCESS_SHIFT = 63 };

/* System call numbers, which differ between the two architectures. */
struct syscall_numbers {
    int64_t brk, munmap, clone, execve, execveat, exit, exit_group, futex, kill, tkill, tgkill;
    int64_t getrandom, sched_getaffinity, openat, fork, vfork; /* -1 where there is none */
    unsigned clone_child_tid_argument;
};

/* clang-format off */
static const struct syscall_numbers x86_64_syscalls = {
    .brk = 12, .munmap = 11, .clone = 56, .execve = 59, .execveat = 322, .exit = 60, .exit_group = 231, .futex = 202,
    .kill = 62, .tkill = 200, .tgkill = 234, .getrandom = 318, .sched_getaffinity = 204, .fork = 57, .vfork = 58,
    .openat = 257, .clone_child_tid_argument = 3};
static const struct syscall_numbers aarch64_syscalls = {
    .brk = 214, .munmap = 215, .clone = 220, .execve = 221, .execveat = 281, .exit = 93, .exit_group = 94, .futex = 98,
    .kill = 129, .tkill = 130, .tgkill = 131, .getrandom = 278, .sched_getaffinity = 123, .fork = -1, .vfork = -1,
    .openat = 56, .clone_child_tid_argument = 4};
/* clang-format on */
