/* A plugin for QEMU's user-mode emulators that reports what runs and what it touches; the recorder does the rest. Each
 * thread fills its own run of words. Threads take turns, and each sends its words before it passes the turn on, so they
 * reach the recorder in the order in which they took effect. */
#include "base/util.h"
#include "qemu/allocations.h"
#include "qemu/channel.h"
#include "qemu/features.h"
#include "qemu/hints.h"
#include "qemu/interface.h"
#include "qemu/mappings.h"
#include "qemu/processes.h"
#include "qemu/state.h"
#include "qemu/syscalls.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct guest guest;

static struct ring *ring;
static bool has_started, has_translated; /* QEMU translates under one lock, which guards the second */

/* A translation's callback is given its number and length, and what pacing must know of it. */
enum { STEP_LENGTH_SHIFT = 48, STEP_SYNCHRONISES_SHIFT = 47, STEP_COMPUTES_SHIFT = 46 };

static uint64_t number_of(uint64_t step) {
    return step & low_mask(STEP_COMPUTES_SHIFT);
}

static ALWAYS_INLINE void add_step(struct thread *thread, uint64_t step) {
    thread->budget -= (int64_t)(step >> STEP_LENGTH_SHIFT);
    *thread->next++ = number_of(step);
}

static bool is_time_to_send(const struct thread *thread) {
    return thread->next >= thread->words + SEND_AT_WORDS;
}

static NEVER_INLINE void add_step_with_care(struct thread *thread, uint64_t step, const uint64_t *state) {
    if (pace_is_on)
        pace_step(thread, &(struct step){number_of(step), step >> STEP_SYNCHRONISES_SHIFT & 1,
                                         step >> STEP_COMPUTES_SHIFT & 1, state_registers(state)});
    if (is_time_to_send(thread))
        thread_send(thread, number_of(step));
    thread->spin.unread = thread->next;
    add_step(thread, step);
}

CALLBACK_WITH_STATE(step_callback, on_step);
CALLBACK_WITH_STATE(atomic_step_callback, on_atomic_step);

void on_step(unsigned vcpu, const void *data, const uint64_t *state) {
    struct thread *thread = threads[vcpu];
    if (UNLIKELY(thread->budget < 0 || is_time_to_send(thread)))
        add_step_with_care(thread, (uintptr_t)data, state);
    else
        add_step(thread, (uintptr_t)data);
}

void on_atomic_step(unsigned vcpu, const void *data, const uint64_t *state) {
    add_step_with_care(threads[vcpu], (uintptr_t)data, state);
}

/* `bits` are the word's own, above the address. */
static ALWAYS_INLINE void add_access(unsigned vcpu, uint64_t bits, uint64_t address) {
    struct thread *thread = threads[vcpu];
    if (LIKELY(thread->next < thread->words + RUN_MAX_WORDS - 1))
        *thread->next++ = bits | word_address(address);
}

static uint64_t place_bits(uint64_t place) {
    return UINT64_C(1) << WORD_ACCESS_SHIFT | place << WORD_PLACE_SHIFT;
}

/* Asking QEMU what an access is takes two calls, so its answers are kept: the top bits of a word, or else 0. Every
 * version so far describes an access in 18 bits. */
static _Atomic uint16_t known_accesses[1 << 18];

static NEVER_INLINE void on_new_access(unsigned vcpu, uint32_t access, uint64_t address, void *place) {
    uint64_t bits = place_bits(0) | (uint64_t)qemu_plugin_mem_is_store(access) << WORD_STORE_SHIFT |
                    (uint64_t)qemu_plugin_mem_size_shift(access) << WORD_SIZE_SHIFT;
    if (access < COUNT_OF(known_accesses))
        atomic_store_explicit(&known_accesses[access], bits >> WORD_SIZE_SHIFT, memory_order_relaxed);
    add_access(vcpu, (uintptr_t)place | bits, address);
}

static void on_access(unsigned vcpu, uint32_t access, uint64_t address, void *place) {
    uint64_t bits = LIKELY(access < COUNT_OF(known_accesses))
                        ? atomic_load_explicit(&known_accesses[access], memory_order_relaxed)
                        : 0;
    if (LIKELY(bits))
        add_access(vcpu, (uintptr_t)place | bits << WORD_SIZE_SHIFT, address);
    else
        on_new_access(vcpu, access, address, place);
}

static void on_atomic_access(unsigned vcpu, uint32_t access, uint64_t address, void *place) {
    pace_note_atomic(threads[vcpu], address);
    on_access(vcpu, access, address, place);
}

static void on_start(uint64_t stack_pointer) {
    if (has_started)
        return;
    has_started = true;
    features_hide_memory_instructions(guest_pointer(stack_pointer));
}

/* A hint goes as a load of one byte for each of its operands, and the recorder gives them their kinds and sizes. */
void hints_on_run(unsigned vcpu, const struct hint *hint, uint64_t address) {
    if (hint->kind == HINT_NONE) {
        on_start(address);
        return;
    }
    for (unsigned i = 0; i <= (hint->kind == HINT_FLUSH); i++)
        add_access(vcpu, place_bits(hint->place), address);
}

static void on_first_round(unsigned vcpu, void *lone_translation) {
    threads[vcpu]->rounds = (struct rounds){.lone_translation = (uintptr_t)lone_translation};
}

/* From 10.0, QEMU runs many rounds of a `rep` instruction in one translation. The later ones are sent as runs of a
 * translation that holds that instruction alone, which is how earlier versions run them. */
static void on_round_access(unsigned vcpu, uint32_t access, uint64_t address, void *data) {
    struct thread *thread = threads[vcpu];
    struct rounds *rounds = &thread->rounds;
    uint64_t place = (uintptr_t)data % TRANSLATION_MAX_LENGTH, per_round = (uintptr_t)data / TRANSLATION_MAX_LENGTH;
    bool is_later = rounds->accesses >= per_round;
    if (is_later && rounds->accesses % per_round == 0) {
        if (is_time_to_send(thread)) {
            thread_send(thread, rounds->lone_translation);
            thread->spin.probing = false;
        }
        add_step(thread, UINT64_C(1) << STEP_LENGTH_SHIFT | rounds->lone_translation);
    }
    rounds->accesses++;
    on_access(vcpu, access, address, as_data(place_bits(is_later ? 0 : place)));
}

static uint64_t announce(struct code_message *code, size_t size, uint8_t *bytes) {
    if (!has_translated) {
        has_translated = true;
        guest.memory = (uintptr_t)bytes - code->pc;
        struct start_message start = {qemu_plugin_start_code ? qemu_plugin_start_code() : 0};
        channel_send(MESSAGE_START, 0, &start, sizeof start);
        channel_wake_recorder();
        mappings_note(code->pc);
    }
    code->number = ++ring->translations;
    channel_send(MESSAGE_CODE, 0, code, size);
    return code->number;
}

static void watch_accesses(struct qemu_plugin_insn *instruction, size_t place, uint64_t pc, uint8_t *bytes,
                           size_t length, bool synchronises) {
    /* Before 9.0 a translation runs one round, and what seems to be more is a signal's frame. */
    uint64_t per_round = guest.is_x86 && qemu_plugin_num_vcpus ? x86_64_accesses_per_round(bytes, length) : 0;
    qemu_memory_callback *callback = per_round ? on_round_access : synchronises ? on_atomic_access : on_access;
    qemu_plugin_register_vcpu_mem_cb(
        instruction, callback, QEMU_CALLBACK_READS_NO_REGISTERS, QEMU_LOADS_AND_STORES,
        as_data(per_round ? per_round * TRANSLATION_MAX_LENGTH + place : place_bits(place)));
    if (!per_round)
        return;
    struct {
        struct code_message fixed;
        uint8_t length, bytes[INSTRUCTION_MAX_BYTES];
    } lone = {.fixed = {.pc = pc, .count = 1}, .length = length};
    memcpy(lone.bytes, bytes, length);
    qemu_plugin_register_vcpu_insn_exec_cb(instruction, on_first_round, QEMU_CALLBACK_READS_NO_REGISTERS,
                                           as_data(announce(&lone.fixed, sizeof lone.fixed + 1 + length, bytes)));
}

static bool computes(const uint8_t *bytes, size_t length) {
    return guest.is_x86 ? x86_64_uses_vectors(bytes, length) || x86_64_hint(bytes, length)
                        : aarch64_uses_vectors(bytes, length) || aarch64_hint(aarch64_word(bytes, length));
}

static void on_translation(struct qemu_plugin_tb *translation) {
    struct {
        struct code_message fixed;
        uint8_t rest[TRANSLATION_MAX_LENGTH * (1 + INSTRUCTION_MAX_BYTES)];
    } message;
    size_t count = qemu_plugin_tb_n_insns(translation), size = 0;
    uint8_t *bytes = count ? qemu_plugin_insn_haddr(qemu_plugin_tb_get_insn(translation, 0)) : NULL;
    if (!bytes || count > TRANSLATION_MAX_LENGTH)
        return;
    message.fixed = (struct code_message){.pc = qemu_plugin_tb_vaddr(translation), .count = count};
    if (!guest.is_x86 && !has_started)
        hints_watch_stack_pointer(qemu_plugin_tb_get_insn(translation, 0));
    if (has_translated) {
        mappings_note(message.fixed.pc);
        allocations_watch(qemu_plugin_tb_get_insn(translation, 0), message.fixed.pc);
    }
    uint64_t step = (uint64_t)count << STEP_LENGTH_SHIFT;
    for (size_t i = 0; i < count; i++) {
        struct qemu_plugin_insn *instruction = qemu_plugin_tb_get_insn(translation, i);
        size_t length = message.rest[i] = min_u64(qemu_plugin_insn_size(instruction), INSTRUCTION_MAX_BYTES);
        uint8_t *own = bytes + size;
        uint64_t pc = message.fixed.pc + size;
        if (!hints_watch(translation, i, pc, own, length))
            return;
        bool synchronises = (guest.is_x86 ? x86_64_synchronises : aarch64_synchronises)(own, length);
        step |= (uint64_t)synchronises << STEP_SYNCHRONISES_SHIFT;
        step |= (uint64_t)computes(own, length) << STEP_COMPUTES_SHIFT;
        watch_accesses(instruction, i, pc, own, length, synchronises);
        size += length;
    }
    memcpy(message.rest + count, bytes, size);
    step |= announce(&message.fixed, sizeof message.fixed + count + size, bytes);
    qemu_plugin_register_vcpu_tb_exec_cb(translation,
                                         step >> STEP_SYNCHRONISES_SHIFT & 1 ? atomic_step_callback : step_callback,
                                         QEMU_CALLBACK_READS_NO_REGISTERS, as_data(step));
}

static const char *argument(int argc, char **argv, const char *prefix) {
    for (int i = 0; i < argc; i++)
        if (strncmp(argv[i], prefix, strlen(prefix)) == 0)
            return argv[i] + strlen(prefix);
    return "";
}

int qemu_plugin_install(uint64_t plugin, const struct qemu_info *info, int argc, char **argv) {
    int ring_id = (int)strtol(argument(argc, argv, "ring="), NULL, 10);
    guest.is_x86 = strcmp(info->target_name, "x86_64") == 0;
    guest.path = realpath(argument(argc, argv, "program="), NULL);
    ring = channel_open(ring_id, (uint32_t)strtoul(argument(argc, argv, "process="), NULL, 10));
    if (!ring) {
        fputs("strata-qemu.so: the recorder is out of reach, or of another version; build or install both\n", stderr);
        return -1;
    }
    if (!guest.path || !processes_follow(ring, ring_id))
        return -1;
    syscalls_set_cpus(ring->cpus);
    interface_register(plugin, (struct callbacks){thread_start, on_translation, syscalls_before, syscalls_after});
    return 0;
}
