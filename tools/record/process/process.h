/* A RISC-V program while it runs: its processes and threads, and the state that an operating system would keep for
 * them. Nothing here depends on the host's clock, addresses or scheduling, so the same program and input give the same
 * records. */
#pragma once

#include "record/elf_file.h"
#include "record/linux/files.h"
#include "record/linux/signals.h"
#include "record/order.h"
#include "record/pipes.h"
#include "record/process/spin.h"
#include "record/record.h"
#include "record/spaces.h"

#include <sys/types.h>

/* The layout follows Linux's, without randomisation. */
#define LOWEST_ADDRESS UINT64_C(0x10000)
#define PIE_BASE UINT64_C(0x2aaaaaa000)
#define STACK_END MEMORY_END
#define STACK_START (STACK_END - (UINT64_C(256) << 20))
#define MMAP_END (STACK_START - (UINT64_C(16) << 20)) /* mappings go down from here */

#define NEVER UINT64_MAX
enum { INIT_ID = 1, FIRST_PROCESS_ID = 100, USER_ID = 1000, MAX_ARGUMENT_BYTES = 8 << 20 };

enum thread_state {
    THREAD_RUNNABLE,
    THREAD_WAITING,  /* in a system call */
    THREAD_SPINNING, /* held until memory changes, or its pause is over */
    THREAD_EXITED,
};

/* What becomes of a blocked call once a signal's handler has returned. */
enum restart { RESTART_NEVER, RESTART_IF_ASKED, RESTART_ALWAYS };

struct wait {
    uint64_t deadline; /* or NEVER */
    uint64_t channel;  /* a futex's, or 0 */
    uint32_t bitset;
    uint64_t ticket; /* waiters wake in the order they came */
    bool retries;    /* the call is tried again on waking, with no further instruction */
    enum restart restart;
    bool holds_signals;
    uint64_t remainder_address; /* where an interrupted sleep leaves its remaining time */
};

struct thread {
    struct hart hart;
    struct process *process; /* it may be gone once the thread has exited */
    uint32_t number;         /* in the trace */
    int id;                  /* as the program knows it */
    enum thread_state state;
    struct wait wait;
    uint64_t bytes_piped; /* by a write that waits for room for the rest */
    struct spin spin;
    uint64_t last_load;     /* the address that a fence acquires */
    uint64_t release_until; /* a store releases if it comes before this many instructions have retired */
    uint64_t clear_on_exit, robust_list;
    struct thread_signals signals;
};

struct queued_marker {
    uint32_t thread;
    struct marker marker;
};

enum area { AREA_HEAP, AREA_STACK };

/* A loaded program. The child of a vfork uses its parent's. */
struct address_space {
    struct system *system;
    struct hart_world world; /* its code cache has its number in the trace */
    unsigned users;
    bool had_threads, had_shared_memory;
    char *path;
    char *sysroot; /* NULL for a static program */
    uint64_t entry, first_stack_pointer;
    uint64_t image_start, image_end, heap_end;
    uint64_t return_code; /* where signal handlers return to; 0 until one has run */
    struct ranges areas;  /* whatever has been heap or stack, by its latest use; the tag is an enum area */
    struct address_space *next;

    bool bare_metal;
    uint64_t tohost, fromhost;
};

enum process_state {
    PROCESS_RUNNING,
    PROCESS_ON_HOST, /* it has become a program for the host, which runs unrecorded */
    PROCESS_ENDED,
    PROCESS_REAPED,
};

struct process {
    struct system *system;
    const struct record_options *options;
    char *name;
    enum process_state state;
    int id, group, session;
    struct process *parent, *next; /* an orphan has no parent */
    struct thread *vfork_parent;   /* waits until this process ends or runs another program */
    struct address_space *space;   /* NULL unless it is running */
    uint32_t live_threads;
    struct files files;
    struct process_signals signals;
    uint64_t time_of_ended_threads, time_of_children;

    pid_t host_id;
    int status; /* as wait gives it */
    struct sync_point end;
    uint64_t end_time;
};

/* All of a recording. */
struct system {
    struct record_options options;
    struct process *processes; /* oldest first */
    struct address_space *address_spaces;
    bool has_litter; /* a process or an address space is no longer needed */
    struct thread *threads[TRACE_MAX_THREADS];
    uint32_t thread_count, live_threads, host_programs;
    int last_id;
    uint64_t last_ticket, last_pipe, random;
    uint64_t host_wait; /* real nanoseconds spent waiting for host programs since a timeout last ran out */

    struct hart_log log;
    struct queued_marker *markers; /* they follow the log, in this order */
    size_t marker_count, marker_capacity, markers_taken;
    struct order order;
    struct pipes pipes;
    struct map named_pipes; /* the keys of those that the program made, by inode */
    struct spaces spaces;
    struct map block_ids, shared_pages;

    struct map machine_registers;
    bool met_extension; /* one that the recorder lacks */

    uint64_t cut_off; /* the time after which nothing is waited for; NEVER until the first process has ended */
    struct record_outcome outcome;
    struct trace_ending ending;
    bool finished, failed;
    struct error failure;
};

/* system.c. The system is NULL if the program cannot be loaded. */
struct system *system_create(const struct record_options *options, const struct elf_file *program,
                             char *const *arguments, struct error *error);
void system_destroy(struct system *system);
/* Frees what has ended. The log points into its code, so call this only between slices. */
void system_sweep(struct system *system);
/* Ends the recording, with a warning for each process that has not ended. */
void system_finish(struct system *system);
void system_symbols(struct system *system, struct names *names, struct symbols *symbols);

/* process.c. A new process has no address space, descriptors or threads yet. */
struct process *process_create(struct system *system, const char *name);
/* Makes the thread its process's only one, and starts it on a loaded program. */
void process_start_program(struct thread *thread, struct address_space *space);
/* Ends every thread of the process but this one, and lets go of its address space. */
void process_leave_program(struct thread *thread);
/* The same for the thread too, and closes its descriptors. It is the first half of process_end. */
void process_stop(struct thread *thread);
/* The second half. `how` is PROGRAM_EXITED or PROGRAM_SIGNALLED. */
void process_announce_end(struct process *process, enum program_end how, int code);
void process_end(struct thread *thread, enum program_end how, int code);
uint64_t process_time(const struct process *process);

/* traps.c. Ends the run with an error that names the program, the thread's pc and its function. */
void process_fail(struct process *process, const struct thread *thread, const char *format, ...) PRINTF_LIKE(3);
/* Calls, signals or ends the program, as the thread's trap requires. */
void process_handle_trap(struct process *process, struct thread *thread);

/* loader.c. NULL if the program cannot be loaded. `environment` may be NULL. */
struct address_space *space_load(struct system *system, const struct elf_file *program, char *const *arguments,
                                 char *const *environment, struct error *error);

/* address_space.c. These two give a space with one user, or NULL if there are too many. */
struct address_space *space_create(struct system *system, const char *path);
struct address_space *space_fork(struct address_space *parent);
void space_release(struct address_space *space);
void space_destroy(struct address_space *space);
void space_note_module(struct address_space *space, const char *path, uint64_t start, uint64_t end, uint64_t offset);
void space_note_area(struct address_space *space, enum area area, uint64_t start, uint64_t end);
void space_name_areas(const struct address_space *space);
/* Whether another thread can reach any of its memory. */
bool space_is_shared(const struct address_space *space);
/* Names a word in the same way for every process that can reach it. */
uint64_t space_channel(const struct address_space *space, uint64_t address);
/* The address as the trace gives it. */
uint64_t space_label(const struct address_space *space, uint64_t address);
/* Gives the log's addresses and targets their address spaces. */
void space_label_log(const struct address_space *space);

/* scheduler.c. Runs the thread whose turn it is into the empty log, and returns its number. */
uint32_t system_run_slice(struct system *system);

/* threads.c. A new thread is a copy of its parent, if it has one, and comes after it; NULL if there are too many. */
struct thread *thread_create(struct process *process, struct thread *parent);
void thread_exit(struct thread *thread);
/* `for (struct thread *thread = NULL; (thread = thread_after(process, thread));)` visits its live threads. */
struct thread *thread_after(const struct process *process, const struct thread *thread);
void thread_mark(const struct thread *thread, struct marker marker);
void thread_note_memory(const struct thread *thread, enum memory_event event, uint64_t address, uint64_t size);
/* Marks a point here that other threads can wait for. With no other thread, there is none. */
struct sync_point thread_signal(const struct thread *thread);
void thread_await(const struct thread *thread, struct sync_point point);
/* Whichever thread next acquires the address comes after what this one has done. */
void thread_release(const struct thread *thread, uint64_t address);
/* True if that took a marker. An instruction may poll; a system call does not. */
bool thread_acquire(const struct thread *thread, uint64_t address, bool may_poll);
void thread_wait(struct thread *thread, struct wait wait);
/* Lets a waiting thread go on from where the waker is now. */
void thread_wake(const struct thread *waker, struct thread *thread);
/* The same for a thread that spins on an address which the writer has changed. */
void thread_end_spin(const struct thread *writer, struct thread *thread, uint64_t address);
/* Has every blocked call try again, no earlier than that time. A call that then succeeds marks its own order. */
void threads_stir(struct system *system, uint64_t time);

/* bare_metal.c */
void bare_metal_serve_host(struct process *process, struct thread *thread);
/* Runs the handler, or fails the process if the trap comes of what the recorder lacks. False if it did neither. */
bool bare_metal_take_trap(struct process *process, struct thread *thread);
