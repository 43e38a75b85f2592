/* What the plugin sends to the recorder: messages, each a header and `size` bytes, through a ring in memory that every
 * process of the program shares. Their order is one in which the atomic operations and system calls really happened.
 * The ring needs no descriptor, so the program can neither see it nor close it. */
#pragma once

#include <limits.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdint.h>

/* A thread goes by the number of its virtual CPU, which QEMU may give to another once it has ended. Processes are
 * numbered from 0, and keep their numbers through `exec`. */
enum { PROTOCOL_VERSION = 5, PROTOCOL_MAX_VCPUS = 1 << 14 };

enum message_kind {
    MESSAGE_START,   /* struct start_message; the first after each `exec` */
    MESSAGE_MAPPING, /* struct mapping_message, then a path, which is empty if no file holds the code */
    MESSAGE_CODE,    /* struct code_message, each instruction's length as a byte, then their bytes */
    MESSAGE_RUN,     /* words: a translation's number, then its accesses, and so on; last, the next one's number or 0 */
    MESSAGE_SYSCALL, /* struct syscall_message, before the call */
    MESSAGE_RETURN,  /* the same, after it */
    MESSAGE_BIRTH,   /* a word: the virtual CPU of a thread that this one has made */
    MESSAGE_FORK,    /* a word: the number of a process that this thread is about to make */
    MESSAGE_EXEC,    /* the path of a program that is about to take this one's place */
    MESSAGE_REAPED,  /* a word: the id of an ended process that this thread has waited for */
    MESSAGE_PIPE,    /* struct pipe_message */
    MESSAGE_CHANGED, /* a word: the address of a value that this thread has changed, and that another spins on */
    MESSAGE_MEMORY,  /* struct memory_message */
};

/* A path ends with a zero byte. In the ring, each message is padded to a whole number of words. */
struct message_header {
    uint16_t kind, vcpu;
    uint32_t process;
    uint64_t size;
};

struct start_message {
    uint64_t code_start; /* of the program's first executable segment; 0 if unknown */
};

struct mapping_message {
    uint64_t start, end;
    uint64_t address, file_offset; /* of some code in it */
};

/* A translation: a run of instructions that QEMU executes as one. Those of all processes are numbered together, from 1,
 * so a forked process can go on using its parent's. */
struct code_message {
    uint64_t number, pc, count;
};

struct syscall_message {
    int64_t number, result;
    uint64_t arguments[6];
};

struct memory_message {
    uint64_t event; /* enum memory_event */
    uint64_t address, size;
};

enum pipe_event { PIPE_WILL_WRITE, PIPE_WROTE, PIPE_READ, PIPE_CLOSED };

struct pipe_message {
    uint64_t event;
    uint64_t key; /* 0 for any socket or event counter, as the two ends of those cannot be matched */
    uint64_t bytes;
};

enum {
    TRANSLATION_MAX_LENGTH = 512,
    INSTRUCTION_MAX_BYTES = 16,
    RUN_MAX_WORDS = 1 << 15,
    MESSAGE_MAX_BYTES = RUN_MAX_WORDS * 8,
    RING_BYTES = 1 << 21,
};

static inline uint64_t message_span(uint64_t size) {
    return sizeof(struct message_header) + (size + 7) / 8 * 8;
}

/* What becomes of a process that finds that nobody reads the ring any more. */
enum fate { FATE_RECORDED, FATE_GOES_ON, FATE_ENDS };

/* A System V segment, which a new QEMU finds again by its id. */
struct ring {
    uint32_t protocol_version, cpus;
    int32_t recorder; /* its process id */
    atomic_uint fate, processes;
    atomic_bool reader_waits, writer_waits;
    sem_t filled, drained; /* each is posted for a side that has said that it waits */
    char sysroot[PATH_MAX];
    pthread_mutex_t writer_lock;
    _Atomic uint64_t translations;
    _Atomic uint64_t written; /* bytes so far */
    uint8_t bytes[RING_BYTES];
    _Atomic uint64_t taken; /* far from what the writers change */
};

/* An access word, from the lowest bit: address, log2 of the size, whether it stores, the instruction's place in its
 * translation, and a set top bit. */
enum { WORD_SIZE_SHIFT = 50, WORD_STORE_SHIFT = 53, WORD_PLACE_SHIFT = 54, WORD_ACCESS_SHIFT = 63 };

static inline uint64_t word_address(uint64_t word) {
    return word & ((UINT64_C(1) << WORD_SIZE_SHIFT) - 1);
}

static inline unsigned word_size(uint64_t word) {
    return 1U << (word >> WORD_SIZE_SHIFT & 7);
}
