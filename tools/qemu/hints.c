/* From version 9 a callback can ask for the registers to be up to date. Before, they are so only between translations,
 * and an address that only a prefetch uses may never be computed at all. So there each hint is made to start a
 * translation. */
#include "qemu/hints.h"

#include "qemu/state.h"

#include <stdlib.h>

/* False for an address in the fs or gs segment, whose base is not among the general registers, and for the start of an
 * instruction that crosses a page, which QEMU lists but leaves for the next translation. */
static bool parse_x86_64(const uint8_t *bytes, size_t length, uint64_t pc, struct hint *hint) {
    enum { RSP = 4, RBP = 5, REX_B = 1, REX_X = 2 };
    size_t at = x86_64_prefix_length(bytes, length);
    unsigned rex = at && bytes[at - 1] >> 4 == 4 ? bytes[at - 1] : 0;
    if (memchr(bytes, 0x64, at) || memchr(bytes, 0x65, at))
        return false;
    hint->mask = memchr(bytes, 0x67, at) ? UINT32_MAX : UINT64_MAX;
    unsigned mode = bytes[at + 2] >> 6, base = bytes[at + 2] & 7;
    bool has_scaled_index = base == RSP;
    at += 3;
    if (has_scaled_index && at == length)
        return false;
    if (has_scaled_index) {
        unsigned index = (bytes[at] >> 3 & 7) | (rex & REX_X ? 8 : 0);
        hint->index = index == RSP ? -1 : (int)index;
        hint->shift = bytes[at] >> 6;
        base = bytes[at++] & 7;
    }
    if (mode || base != RBP)
        hint->base = (int)(base | (rex & REX_B ? 8 : 0));
    else if (!has_scaled_index)
        hint->offset = pc + length;
    if (length - at != (mode == 1 ? 1U : mode == 2 || base == RBP ? 4U : 0U))
        return false;
    int32_t displacement = length - at == 1 ? (int8_t)bytes[at] : 0;
    if (length - at == sizeof displacement)
        memcpy(&displacement, bytes + at, sizeof displacement);
    hint->offset += (uint64_t)(int64_t)displacement;
    return true;
}

static uint64_t signed_field(uint32_t word, unsigned lowest, unsigned width) {
    return (uint64_t)(int64_t)((int32_t)(word << (32 - lowest - width)) >> (32 - width));
}

static void parse_aarch64(uint32_t word, uint64_t pc, struct hint *hint) {
    enum { ZERO_REGISTER = 31 };
    hint->mask = hint->kind == HINT_ZERO ? ~(uint64_t)(AARCH64_ZEROED_BYTES - 1) : UINT64_MAX;
    if (hint->kind != HINT_PREFETCH) {
        hint->base = (word & 31) == ZERO_REGISTER ? -1 : (int)(word & 31);
        return;
    }
    bool is_literal = !(word >> 29 & 1);
    hint->base = is_literal ? -1 : (int)(word >> 5 & 31);
    if (is_literal) {
        hint->offset = pc + 4 * signed_field(word, 5, 19);
    } else if (word >> 24 & 1) {
        hint->offset = UINT64_C(8) * (word >> 10 & 4095);
    } else if (!(word >> 21 & 1)) {
        hint->offset = signed_field(word, 12, 9);
    } else {
        hint->index = (word >> 16 & 31) == ZERO_REGISTER ? -1 : (int)(word >> 16 & 31);
        hint->shift = word >> 12 & 1 ? 3 : 0;
        hint->extension = word >> 13 & 1 ? INDEX_WHOLE : word >> 15 & 1 ? INDEX_SIGNED_32 : INDEX_UNSIGNED_32;
    }
}

CALLBACK_WITH_STATE(hints_callback, hints_run_with_state);

void hints_run_with_state(unsigned vcpu, const void *data, const uint64_t *state) {
    const struct hint *hint = data;
    const uint64_t *registers = state_registers(state);
    uint64_t base = hint->base < 0 ? 0 : registers[hint->base], index = hint->index < 0 ? 0 : registers[hint->index];
    if (hint->extension != INDEX_WHOLE)
        index = hint->extension == INDEX_SIGNED_32 ? (uint64_t)(int64_t)(int32_t)index : (uint32_t)index;
    hints_on_run(vcpu, hint, (base + (index << hint->shift) + hint->offset) & hint->mask);
}

static void do_nothing(unsigned vcpu, void *data) {
    (void)vcpu, (void)data;
}

/* QEMU drops a translation whose host code passes 64 KiB, and makes it again from half as many instructions. A plugin
 * has no other way to cut one short. Having QEMU 7 drop them all would not do, as a signal could then crash it. */
static void have_halved(struct qemu_plugin_tb *translation) {
    enum { MOST_HOST_BYTES = 1 << 16, LEAST_CALLBACK_BYTES = 12 };
    for (unsigned i = 0; i <= MOST_HOST_BYTES / LEAST_CALLBACK_BYTES; i++)
        qemu_plugin_register_vcpu_tb_exec_cb(translation, do_nothing, QEMU_CALLBACK_READS_NO_REGISTERS,
                                             as_data(UINT64_MAX / 3));
}

bool hints_watch(struct qemu_plugin_tb *translation, size_t place, uint64_t pc, const uint8_t *bytes, size_t length) {
    bool is_x86 = guest.is_x86;
    struct hint hint = {.place = place, .base = -1, .index = -1};
    hint.kind = is_x86 ? x86_64_hint(bytes, length) : aarch64_hint(aarch64_word(bytes, length));
    if (hint.kind == HINT_NONE || (is_x86 && !parse_x86_64(bytes, length, pc, &hint)))
        return true;
    if (!is_x86)
        parse_aarch64(aarch64_word(bytes, length), pc, &hint);
    bool registers_are_exact = qemu_plugin_num_vcpus || hint.kind == HINT_ZERO || place == 0;
    if (!registers_are_exact) {
        have_halved(translation);
        return false;
    }
    struct hint *kept = malloc(sizeof *kept); /* it must last as long as the translation, of whose end nobody tells */
    if (kept)
        qemu_plugin_register_vcpu_insn_exec_cb(qemu_plugin_tb_get_insn(translation, place), hints_callback,
                                               QEMU_CALLBACK_READS_REGISTERS, memcpy(kept, &hint, sizeof hint));
    return true;
}

void hints_watch_stack_pointer(struct qemu_plugin_insn *first) {
    static struct hint stack_pointer = {.kind = HINT_NONE, .base = 31, .index = -1, .mask = UINT64_MAX};
    qemu_plugin_register_vcpu_insn_exec_cb(first, hints_callback, QEMU_CALLBACK_READS_REGISTERS, &stack_pointer);
}
