/* A plugin for QEMU's user-mode emulators that reports what runs and what it touches; the recorder does the rest.
 * Threads run in parallel, each filling its own run of words. A translation that holds an atomic instruction runs and
 * is sent under one lock, so those reach the recorder in the order in which they took effect. */
#include "base/random.h"
#include "qemu/api.h"
#include "qemu/channel.h"
#include "qemu/mappings.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { SEND_AT_WORDS = 4096 };

struct thread {
    size_t count;
    size_t send_at; /* 0 while it holds the lock of atomics */
    unsigned number;
    uint64_t random_stream;
    struct syscall_message call;
    uint64_t words[RUN_MAX_WORDS];
};

int qemu_plugin_version = 1;

static const struct syscall_numbers *syscalls;
static bool (*synchronises)(const uint8_t *bytes, size_t length);
static unsigned cpu_count;
static uint8_t *_Atomic program_memory; /* where the program's address 0 lies */

static struct thread *threads[PROTOCOL_MAX_THREADS]; /* by virtual CPU, whose numbers QEMU reuses */
static atomic_uint thread_count;
static _Thread_local unsigned calling_thread;
static uint64_t translation_count;
static pthread_mutex_t atomics_lock = PTHREAD_MUTEX_INITIALIZER, numbering_lock = PTHREAD_MUTEX_INITIALIZER;

/* Runs in the parent, inside its clone call. */
static void on_new_thread(uint64_t plugin, unsigned vcpu) {
    (void)plugin;
    bool recorded = channel_is_open();
    if (recorded)
        pthread_mutex_lock(&numbering_lock);
    unsigned number = thread_count++;
    if (number)
        channel_send(MESSAGE_BIRTH, calling_thread, "", 0);
    if (recorded)
        pthread_mutex_unlock(&numbering_lock);
    if (vcpu >= PROTOCOL_MAX_THREADS || (!threads[vcpu] && !(threads[vcpu] = malloc(sizeof(struct thread))))) {
        channel_flush();
        _exit(EXIT_FAILURE);
    }
    struct thread *thread = threads[vcpu];
    thread->count = 0;
    thread->send_at = SEND_AT_WORDS;
    thread->number = number;
    thread->random_stream = mix64(number);
}

static void send_run(struct thread *thread, uint64_t next_translation) {
    if (thread->count) {
        thread->words[thread->count++] = next_translation;
        channel_send(MESSAGE_RUN, thread->number, thread->words, thread->count * sizeof *thread->words);
        thread->count = 0;
    }
    if (!thread->send_at)
        pthread_mutex_unlock(&atomics_lock);
    thread->send_at = SEND_AT_WORDS;
}

static void on_translation_run(unsigned vcpu, void *number) {
    struct thread *thread = threads[vcpu];
    if (thread->count >= thread->send_at)
        send_run(thread, (uintptr_t)number);
    thread->words[thread->count++] = (uintptr_t)number;
}

/* QEMU may stop the lock's holder until every other thread has left its code, so a wait must give up in time. */
static void on_atomic_translation_run(unsigned vcpu, void *number) {
    struct thread *thread = threads[vcpu];
    if (thread_count == 1 || !channel_is_open()) {
        on_translation_run(vcpu, number);
        return;
    }
    send_run(thread, (uintptr_t)number);
    thread->words[thread->count++] = (uintptr_t)number;
    thread->send_at = 1;
    if (pthread_mutex_trylock(&atomics_lock) != 0) {
        enum { PATIENCE = 100000000, SECOND = 1000000000 };
        struct timespec deadline;
        clock_gettime(CLOCK_REALTIME, &deadline);
        deadline.tv_sec += (deadline.tv_nsec + PATIENCE) / SECOND;
        deadline.tv_nsec = (deadline.tv_nsec + PATIENCE) % SECOND;
        if (pthread_mutex_timedlock(&atomics_lock, &deadline) != 0)
            return;
    }
    thread->send_at = 0;
}

static void on_access(unsigned vcpu, uint32_t access, uint64_t address, void *place) {
    struct thread *thread = threads[vcpu];
    if (!thread->count || thread->count == RUN_MAX_WORDS - 1)
        return;
    thread->words[thread->count++] = UINT64_C(1) << WORD_ACCESS_SHIFT | (uint64_t)(uintptr_t)place << WORD_PLACE_SHIFT |
                                     (uint64_t)qemu_plugin_mem_is_store(access) << WORD_STORE_SHIFT |
                                     (uint64_t)qemu_plugin_mem_size_shift(access) << WORD_SIZE_SHIFT |
                                     (address & ((UINT64_C(1) << WORD_SIZE_SHIFT) - 1));
}

static void *as_data(uint64_t number) {
    return (void *)(uintptr_t)number; /* NOLINT(performance-no-int-to-ptr): QEMU only hands it back */
}

static uint64_t announce(const struct code_message *code, size_t size, uint8_t *bytes) {
    pthread_mutex_lock(&numbering_lock);
    if (!translation_count) {
        program_memory = bytes - code->pc;
        struct start_message start = {PROTOCOL_VERSION, qemu_plugin_start_code()};
        channel_send(MESSAGE_START, 0, &start, sizeof start);
        channel_flush();
    }
    mappings_note(code->pc, (uintptr_t)bytes);
    channel_send(MESSAGE_CODE, 0, code, size);
    uint64_t number = ++translation_count;
    pthread_mutex_unlock(&numbering_lock);
    return number;
}

static void on_translation(uint64_t plugin, struct qemu_plugin_tb *translation) {
    (void)plugin;
    struct {
        struct code_message fixed;
        uint8_t rest[TRANSLATION_MAX_LENGTH * (1 + INSTRUCTION_MAX_BYTES)];
    } message;
    size_t count = qemu_plugin_tb_n_insns(translation), size = 0;
    uint8_t *bytes = count ? qemu_plugin_insn_haddr(qemu_plugin_tb_get_insn(translation, 0)) : NULL;
    if (!bytes || count > TRANSLATION_MAX_LENGTH || !channel_is_open())
        return;
    bool has_atomic = false;
    for (size_t i = 0; i < count; i++) {
        struct qemu_plugin_insn *instruction = qemu_plugin_tb_get_insn(translation, i);
        size_t length = qemu_plugin_insn_size(instruction);
        message.rest[i] = length = length < INSTRUCTION_MAX_BYTES ? length : INSTRUCTION_MAX_BYTES;
        has_atomic |= synchronises(bytes + size, length);
        size += length;
        qemu_plugin_register_vcpu_mem_cb(instruction, on_access, QEMU_CALLBACK_READS_NO_REGISTERS,
                                         QEMU_LOADS_AND_STORES, as_data(i));
    }
    message.fixed = (struct code_message){qemu_plugin_tb_vaddr(translation), count};
    memcpy(message.rest + count, bytes, size);
    uint64_t number = announce(&message.fixed, sizeof message.fixed + count + size, bytes);
    qemu_plugin_register_vcpu_tb_exec_cb(translation, has_atomic ? on_atomic_translation_run : on_translation_run,
                                         QEMU_CALLBACK_READS_NO_REGISTERS, as_data(number));
}

/* The call may block or end the process, so all that came before it is sent first. */
static void on_syscall(uint64_t plugin, unsigned vcpu, int64_t number, uint64_t a1, uint64_t a2, uint64_t a3,
                       uint64_t a4, uint64_t a5, uint64_t a6, uint64_t a7, uint64_t a8) {
    (void)plugin, (void)a7, (void)a8;
    struct thread *thread = threads[vcpu];
    calling_thread = thread->number;
    send_run(thread, 0);
    thread->call = (struct syscall_message){.number = number, .arguments = {a1, a2, a3, a4, a5, a6}};
    channel_send(MESSAGE_SYSCALL, thread->number, &thread->call, sizeof thread->call);
    channel_flush();
}

/* Replaces the answers that would make a recording depend on its host or its luck. */
static void overwrite_answer(struct thread *thread, uint64_t size) {
    const struct syscall_message *call = &thread->call;
    if (call->number == syscalls->getrandom) {
        for (uint64_t i = 0; i < size; i++)
            program_memory[call->arguments[0] + i] = (uint8_t)random_next(&thread->random_stream);
    } else if (call->number == syscalls->sched_getaffinity) {
        uint8_t *mask = memset(program_memory + call->arguments[2], 0, size);
        for (unsigned cpu = 0; cpu < cpu_count && cpu / 8 < size; cpu++)
            mask[cpu / 8] |= 1 << cpu % 8;
    }
}

static void on_syscall_return(uint64_t plugin, unsigned vcpu, int64_t number, int64_t result) {
    (void)plugin;
    struct thread *thread = threads[vcpu];
    if (!channel_is_open())
        return;
    if (result > 0)
        overwrite_answer(thread, (uint64_t)result);
    if (number == syscalls->munmap && result == 0)
        mappings_forget((uintptr_t)(program_memory + thread->call.arguments[0]), thread->call.arguments[1]);
    thread->call.result = result;
    channel_send(MESSAGE_RETURN, thread->number, &thread->call, sizeof thread->call);
}

static int argument(int argc, char **argv, const char *prefix) {
    for (int i = 0; i < argc; i++)
        if (strncmp(argv[i], prefix, strlen(prefix)) == 0)
            return (int)strtol(argv[i] + strlen(prefix), NULL, 10);
    return -1;
}

int qemu_plugin_install(uint64_t plugin, const struct qemu_info *info, int argc, char **argv) {
    bool is_x86 = strcmp(info->target_name, "x86_64") == 0;
    syscalls = is_x86 ? &x86_64_syscalls : &aarch64_syscalls;
    synchronises = is_x86 ? x86_64_synchronises : aarch64_synchronises;
    cpu_count = (unsigned)argument(argc, argv, "cpus=");
    if (!channel_open(argument(argc, argv, "socket=")))
        return -1;
    qemu_plugin_register_vcpu_init_cb(plugin, on_new_thread);
    qemu_plugin_register_vcpu_tb_trans_cb(plugin, on_translation);
    qemu_plugin_register_vcpu_syscall_cb(plugin, on_syscall);
    qemu_plugin_register_vcpu_syscall_ret_cb(plugin, on_syscall_return);
    return 0;
}
