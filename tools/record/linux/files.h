/* The program's file descriptors. Each stands for a host descriptor of its own, so the program cannot name, or close,
 * one of the recorder's. */
#pragma once

#include "base/util.h"

struct syscall;

enum { MAX_DESCRIPTORS = 1024 };

enum descriptor_kind {
    DESCRIPTOR_CLOSED,
    DESCRIPTOR_FILE,
    /* A standard stream, unless it is input from a file. It looks like a pipe whatever it is, since the C library runs
     * other code for a terminal. */
    DESCRIPTOR_STREAM,
    DESCRIPTOR_PIPE,   /* one that the program made; it never blocks on the host */
    DESCRIPTOR_RANDOM, /* /dev/random or /dev/urandom */
};

struct descriptor {
    enum descriptor_kind kind;
    int host;
    bool close_on_exec, nonblocking;
    char *path; /* on the host; NULL if it was not opened by name */
};

struct files {
    struct descriptor descriptors[MAX_DESCRIPTORS];
    struct descriptor working_folder; /* closed until the program leaves the recorder's */
    unsigned creation_mask;           /* the program's umask; the recorder's own applies as well */
};

void files_open_streams(struct files *files, bool output_to_stderr);
void files_close_all(struct files *files);
void files_close(struct descriptor *descriptor);
/* NULL if that number is not open. */
struct descriptor *files_find(struct files *files, uint64_t number);
/* These return the lowest free number from `lowest` on, or a negated errno. The first owns `descriptor` either way. */
int64_t files_add(struct files *files, struct descriptor descriptor, uint64_t lowest);
int64_t files_duplicate(struct files *files, uint64_t number, uint64_t lowest, bool close_on_exec);

/* Open flags, from the program's numbering to the host's. */
int files_host_flags(uint64_t flags);
/* A copy of the path, with the sysroot before it if the file exists there. `sysroot` may be NULL. */
char *files_in_sysroot(const char *sysroot, const char *path);
/* Wakes the threads that wait for any pipe, so that they try again. */
void files_stir_pipes(struct syscall *call);
