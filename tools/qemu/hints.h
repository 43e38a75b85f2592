/* Prefetches and cache maintenance, for which QEMU reports no access. The plugin works their addresses out itself. */
#pragma once

#include "qemu/api.h"
#include "record/qemu/encodings.h"
#include "record/qemu/protocol.h"

/* Its address is the sum of a base register, an extended and shifted index register, and an offset. */
struct hint {
    enum hint_kind kind;
    size_t place;    /* in its translation */
    int base, index; /* as the encodings number them; -1 for none */
    unsigned shift;
    enum { INDEX_WHOLE, INDEX_UNSIGNED_32, INDEX_SIGNED_32 } extension;
    uint64_t offset, mask;
};

/* The number of this library's second instance, which only has QEMU translate everything again. */
void hints_set_flusher(uint64_t plugin);

/* Copies an instruction as the program has it, even if a jump now stands in for it, and returns its length. */
size_t hints_original(const uint8_t *code, size_t length, uint8_t *bytes);

/* Called as an instruction is translated, with its original `bytes`. If it is a hint, hints_on_run will be told each
 * time that it runs. */
void hints_watch(struct qemu_plugin_insn *instruction, bool is_x86, size_t place, uint64_t pc, uint8_t *code,
                 const uint8_t *bytes, size_t length);

/* hints_on_run will be told the AArch64 stack pointer, as a HINT_NONE, before a translation's first instruction. */
void hints_watch_stack_pointer(struct qemu_plugin_insn *first);

/* The plugin defines this. */
void hints_on_run(unsigned vcpu, const struct hint *hint, uint64_t address);
