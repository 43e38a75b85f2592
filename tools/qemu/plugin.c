/* A plugin for QEMU's user-mode emulators that reports what runs and what it touches; the recorder does the rest.
 * Threads run in parallel, each filling its own run of words. A translation that holds an atomic instruction runs and
 * is sent under one lock, so those reach the recorder in the order in which they took effect. */
#include "base/random.h"
#include "qemu/api.h"
#include "qemu/channel.h"
#include "qemu/encodings.h"
#include "qemu/features.h"
#include "qemu/hints.h"
#include "qemu/mappings.h"
#include "qemu/processors.h"
#include "qemu/thread.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

int qemu_plugin_version;

/* No one number suits every QEMU, though the functions used here are the same in both versions. */
__attribute__((constructor)) static void choose_version(void) {
    qemu_plugin_version = qemu_plugin_num_vcpus ? 2 : 1;
}

static const struct syscall_numbers *syscalls;
static bool (*synchronises)(const uint8_t *bytes, size_t length);
static bool is_x86, has_started;
static unsigned cpu_count;
static uint8_t *_Atomic program_memory; /* where the program's address 0 lies */

static uint64_t translation_count;
static pthread_mutex_t atomics_lock = PTHREAD_MUTEX_INITIALIZER, numbering_lock = PTHREAD_MUTEX_INITIALIZER;

static void send_run(struct thread *thread, uint64_t next_translation) {
    if (thread->count) {
        thread->words[thread->count++] = next_translation;
        channel_send(MESSAGE_RUN, thread->vcpu, thread->words, thread->count * sizeof *thread->words);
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

static inline void add_access(unsigned vcpu, uint64_t place, bool stores, unsigned size_shift, uint64_t address) {
    struct thread *thread = threads[vcpu];
    if (!thread->count || thread->count == RUN_MAX_WORDS - 1)
        return;
    thread->words[thread->count++] = UINT64_C(1) << WORD_ACCESS_SHIFT | place << WORD_PLACE_SHIFT |
                                     (uint64_t)stores << WORD_STORE_SHIFT | (uint64_t)size_shift << WORD_SIZE_SHIFT |
                                     (address & ((UINT64_C(1) << WORD_SIZE_SHIFT) - 1));
}

static void on_access(unsigned vcpu, uint32_t access, uint64_t address, void *place) {
    add_access(vcpu, (uintptr_t)place, qemu_plugin_mem_is_store(access), qemu_plugin_mem_size_shift(access), address);
}

static void on_start(uint64_t stack_pointer) {
    if (has_started)
        return;
    has_started = true;
    features_hide_memory_instructions((void *)(program_memory + stack_pointer));
}

/* A hint goes as a load of one byte for each of its operands, and the recorder gives them their kinds and sizes. */
void hints_on_run(unsigned vcpu, const struct hint *hint, uint64_t address) {
    if (hint->kind == HINT_NONE) {
        on_start(address);
        return;
    }
    for (unsigned i = 0; i <= (hint->kind == HINT_FLUSH); i++)
        add_access(vcpu, hint->place, false, 0, address);
}

static void *as_data(uint64_t number) {
    return (void *)(uintptr_t)number; /* NOLINT(performance-no-int-to-ptr): QEMU only hands it back */
}

static void on_first_round(unsigned vcpu, void *lone_translation) {
    threads[vcpu]->rounds = (struct rounds){.lone_translation = lone_translation};
}

/* From 10.0, QEMU runs many rounds of a `rep` instruction in one translation. The later ones are sent as runs of a
 * translation that holds that instruction alone, which is how earlier versions run them. */
static void on_round_access(unsigned vcpu, uint32_t access, uint64_t address, void *data) {
    struct rounds *rounds = &threads[vcpu]->rounds;
    uint64_t place = (uintptr_t)data % TRANSLATION_MAX_LENGTH, per_round = (uintptr_t)data / TRANSLATION_MAX_LENGTH;
    bool is_later = rounds->accesses >= per_round;
    if (is_later && rounds->accesses % per_round == 0)
        on_translation_run(vcpu, rounds->lone_translation);
    rounds->accesses++;
    on_access(vcpu, access, address, as_data(is_later ? 0 : place));
}

static uint64_t announce(const struct code_message *code, size_t size, uint8_t *bytes) {
    pthread_mutex_lock(&numbering_lock);
    if (!translation_count) {
        program_memory = bytes - code->pc;
        struct start_message start = {PROTOCOL_VERSION, qemu_plugin_start_code ? qemu_plugin_start_code() : 0};
        channel_send(MESSAGE_START, 0, &start, sizeof start);
        channel_flush();
    }
    mappings_note(code->pc, (uintptr_t)bytes);
    channel_send(MESSAGE_CODE, 0, code, size);
    uint64_t number = ++translation_count;
    pthread_mutex_unlock(&numbering_lock);
    return number;
}

static void watch_accesses(struct qemu_plugin_insn *instruction, size_t place, uint64_t pc, uint8_t *bytes,
                           size_t length) {
    /* Before 9.0 a translation runs one round, and what seems to be more is a signal's frame. */
    uint64_t per_round = is_x86 && qemu_plugin_num_vcpus ? x86_64_accesses_per_round(bytes, length) : 0;
    qemu_plugin_register_vcpu_mem_cb(instruction, per_round ? on_round_access : on_access,
                                     QEMU_CALLBACK_READS_NO_REGISTERS, QEMU_LOADS_AND_STORES,
                                     as_data(per_round * TRANSLATION_MAX_LENGTH + place));
    if (!per_round)
        return;
    struct {
        struct code_message fixed;
        uint8_t length, bytes[INSTRUCTION_MAX_BYTES];
    } lone = {.fixed = {pc, 1}, .length = length};
    memcpy(lone.bytes, bytes, length);
    qemu_plugin_register_vcpu_insn_exec_cb(instruction, on_first_round, QEMU_CALLBACK_READS_NO_REGISTERS,
                                           as_data(announce(&lone.fixed, sizeof lone.fixed + 1 + length, bytes)));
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
    message.fixed = (struct code_message){qemu_plugin_tb_vaddr(translation), count};
    if (!is_x86 && !has_started)
        hints_watch_stack_pointer(qemu_plugin_tb_get_insn(translation, 0));
    bool has_atomic = false;
    for (size_t i = 0; i < count; i++) {
        struct qemu_plugin_insn *instruction = qemu_plugin_tb_get_insn(translation, i);
        size_t length = qemu_plugin_insn_size(instruction);
        uint8_t *original = message.rest + count + size;
        message.rest[i] = length =
            hints_original(bytes + size, length < INSTRUCTION_MAX_BYTES ? length : INSTRUCTION_MAX_BYTES, original);
        has_atomic |= synchronises(original, length);
        watch_accesses(instruction, i, message.fixed.pc + size, bytes + size, length);
        hints_watch(instruction, is_x86, i, message.fixed.pc + size, bytes + size, original, length);
        size += length;
    }
    uint64_t number = announce(&message.fixed, sizeof message.fixed + count + size, bytes);
    qemu_plugin_register_vcpu_tb_exec_cb(translation, has_atomic ? on_atomic_translation_run : on_translation_run,
                                         QEMU_CALLBACK_READS_NO_REGISTERS, as_data(number));
}

static bool makes_thread(const struct syscall_message *call) {
    return call->number == syscalls->clone && (call->arguments[0] & CLONE_THREAD) && channel_is_open();
}

/* The call may block or end the process, so all that came before it is sent first. */
static void on_syscall(uint64_t plugin, unsigned vcpu, int64_t number, uint64_t a1, uint64_t a2, uint64_t a3,
                       uint64_t a4, uint64_t a5, uint64_t a6, uint64_t a7, uint64_t a8) {
    (void)plugin, (void)a7, (void)a8;
    struct thread *thread = threads[vcpu];
    send_run(thread, 0);
    thread->call = (struct syscall_message){.number = number, .arguments = {a1, a2, a3, a4, a5, a6}};
    channel_send(MESSAGE_SYSCALL, thread->vcpu, &thread->call, sizeof thread->call);
    channel_flush();
    if (makes_thread(&thread->call))
        thread_begin_clone(thread);
}

/* Replaces the answers that would make a recording depend on its host or its luck. */
static void overwrite_answer(struct thread *thread, uint64_t result) {
    const struct syscall_message *call = &thread->call;
    if (call->number == syscalls->getrandom) {
        for (uint64_t i = 0; i < result; i++)
            program_memory[call->arguments[0] + i] = (uint8_t)random_next(&thread->random_stream);
    } else if (call->number == syscalls->sched_getaffinity) {
        processors_fill_mask(cpu_count, program_memory + call->arguments[2], result);
    } else if (call->number == syscalls->openat) {
        processors_replace_list(cpu_count, (const char *)program_memory + call->arguments[1], (int)result);
    }
}

static void on_syscall_return(uint64_t plugin, unsigned vcpu, int64_t number, int64_t result) {
    (void)plugin;
    struct thread *thread = threads[vcpu];
    if (!channel_is_open())
        return;
    if (makes_thread(&thread->call))
        thread_end_clone(result > 0);
    if (result >= 0)
        overwrite_answer(thread, (uint64_t)result);
    if (number == syscalls->munmap && result == 0)
        mappings_forget((uintptr_t)(program_memory + thread->call.arguments[0]), thread->call.arguments[1]);
    thread->call.result = result;
    channel_send(MESSAGE_RETURN, thread->vcpu, &thread->call, sizeof thread->call);
}

static int argument(int argc, char **argv, const char *prefix) {
    for (int i = 0; i < argc; i++)
        if (strncmp(argv[i], prefix, strlen(prefix)) == 0)
            return (int)strtol(argv[i] + strlen(prefix), NULL, 10);
    return -1;
}

int qemu_plugin_install(uint64_t plugin, const struct qemu_info *info, int argc, char **argv) {
    if (argument(argc, argv, "flusher=") > 0) {
        hints_set_flusher(plugin);
        return 0;
    }
    is_x86 = strcmp(info->target_name, "x86_64") == 0;
    syscalls = is_x86 ? &x86_64_syscalls : &aarch64_syscalls;
    synchronises = is_x86 ? x86_64_synchronises : aarch64_synchronises;
    cpu_count = (unsigned)argument(argc, argv, "cpus=");
    if (!channel_open(argument(argc, argv, "socket=")))
        return -1;
    qemu_plugin_register_vcpu_init_cb(plugin, thread_start);
    qemu_plugin_register_vcpu_tb_trans_cb(plugin, on_translation);
    qemu_plugin_register_vcpu_syscall_cb(plugin, on_syscall);
    qemu_plugin_register_vcpu_syscall_ret_cb(plugin, on_syscall_return);
    return 0;
}
