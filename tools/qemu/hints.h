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

/* Called as an instruction is translated. If it is a hint, hints_on_run will be told each time that it runs. Returns
 * false if QEMU will drop the translation for that, and make a shorter one. */
bool hints_watch(struct qemu_plugin_tb *translation, size_t place, uint64_t pc, const uint8_t *bytes, size_t length);

/* hints_on_run will be told the AArch64 stack pointer, as a HINT_NONE, before a translation's first instruction. */
void hints_watch_stack_pointer(struct qemu_plugin_insn *first);

/* The plugin defines this. */
void hints_on_run(unsigned vcpu, const struct hint *hint, uint64_t address);
