/* One of the program's processes under QEMU: where its code and its shared memory lie, and so which address space each
 * of its addresses belongs to. */
#pragma once

#include "record/qemu/calls.h"
#include "record/spaces.h"

struct owned_range {
    uint64_t start, end;
    uint32_t space;
};

struct owned_ranges {
    struct owned_range *items; /* the latest comes last */
    size_t count, capacity;
};

/* A zeroed one has not started. */
struct qemu_process {
    bool has_started, has_exited;
    bool has_threads;
    uint32_t number, space;
    int pid;
    char *next_program;   /* while it is in `exec`, and for good if the new program is not recorded */
    uint32_t exec_thread; /* which called that */
    struct owned_ranges code;
    struct owned_ranges shared; /* what was mapped for writing and sharing keeps the space of whoever mapped it */
    uint64_t heap_start, heap_end;
    bool knows_stack;
};

/* Each takes a new address space, for which there must be room. The second takes a zeroed child. */
void qemu_process_run_program(struct qemu_process *process, struct spaces *spaces, const char *program);
void qemu_process_inherit(struct qemu_process *child, const struct qemu_process *parent, struct spaces *spaces);

void qemu_process_note_pid(struct qemu_process *process, struct spaces *spaces, int pid);
void qemu_process_note_mapping(struct qemu_process *process, struct spaces *spaces,
                               const struct mapping_message *mapping, const char *path);
/* Takes an address near the top of the first stack. */
void qemu_process_note_stack(struct qemu_process *process, struct spaces *spaces, uint64_t address);
void qemu_process_note_return(struct qemu_process *process, struct spaces *spaces, enum call kind,
                              const struct syscall_message *call);

/* These give an address as the trace has it. */
uint64_t qemu_process_code_address(const struct qemu_process *process, uint64_t address);
uint64_t qemu_process_data_address(const struct qemu_process *process, uint64_t address);

void qemu_process_release(struct qemu_process *process);
