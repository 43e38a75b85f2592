/* Capstone is loaded on demand: linking it would add to the start of every command, and make it needed to run any. */
#include "record/qemu/capstone/architecture.h"

#include "base/map.h"
#include "base/memory.h"
#include "base/random.h"

#include <dlfcn.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#define CAPSTONE_FUNCTIONS(X)                                                                                          \
    X(cs_open) X(cs_close) X(cs_option) X(cs_malloc) X(cs_free) X(cs_disasm_iter) X(cs_reg_name)
#define QUOTE(text) #text
#define LIBRARY_NAME(major) "libcapstone.so." QUOTE(major)

struct disassembler {
    const struct architecture *architecture;
    void *library;
#define POINTER(name) __typeof__(name) *(name);
    CAPSTONE_FUNCTIONS(POINTER)
#undef POINTER
    csh handle;
    cs_insn *instruction;
    struct map rules; /* by table and mnemonic: the value found, plus 1 */
};

static bool load_library(struct disassembler *disassembler) {
    bool found = (disassembler->library = dlopen(LIBRARY_NAME(CS_API_MAJOR), RTLD_NOW)) != NULL;
#define LOAD(name) found = found && (*(void **)&disassembler->name = dlsym(disassembler->library, #name));
    CAPSTONE_FUNCTIONS(LOAD)
#undef LOAD
    return found;
}

struct disassembler *disassembler_open(struct trace_info *info, struct error *error) {
    const struct architecture *architecture = info->isa == ISA_X86_64 ? &architecture_x86_64 : &architecture_aarch64;
    struct disassembler *disassembler = allocate(1, sizeof *disassembler);
    disassembler->architecture = architecture;
    if (!load_library(disassembler) ||
        disassembler->cs_open(architecture->arch, architecture->mode, &disassembler->handle) != CS_ERR_OK) {
        error_set(error, "recording it needs Capstone's %s, which did not load; install libcapstone%d",
                  LIBRARY_NAME(CS_API_MAJOR), CS_API_MAJOR);
        disassembler_close(disassembler);
        return NULL;
    }
    disassembler->cs_option(disassembler->handle, CS_OPT_DETAIL, CS_OPT_ON);
    disassembler->instruction = disassembler->cs_malloc(disassembler->handle);
    info->stack_pointer = architecture->stack_pointer;
    info->flags_register = architecture->flags_register;
    info->first_fp_register = architecture->first_fp_register;
    info->last_fp_register = architecture->last_fp_register;
    return disassembler;
}

void disassembler_close(struct disassembler *disassembler) {
    if (!disassembler)
        return;
    if (disassembler->instruction) {
        disassembler->cs_free(disassembler->instruction, 1);
        disassembler->cs_close(&disassembler->handle);
    }
    if (disassembler->library)
        dlclose(disassembler->library);
    map_free(&disassembler->rules);
    free(disassembler);
}

struct disassembly disassemble(struct disassembler *disassembler, uint64_t pc, const uint8_t *bytes, size_t length) {
    const struct architecture *architecture = disassembler->architecture;
    struct disassembly result = {.record = {.pc = pc, .length = length}};
    if (architecture->arch == CS_ARCH_ARM64 && length == sizeof result.record.encoding)
        memcpy(&result.record.encoding, bytes, length);
    if (architecture->decode_by_hand && architecture->decode_by_hand(&result.record))
        return result;
    if (disassembler->cs_disasm_iter(disassembler->handle, &bytes, &length, &pc, disassembler->instruction) && !length)
        architecture->decode(disassembler, disassembler->instruction, &result);
    else
        result.record.flags = INSTRUCTION_UNDECODED;
    return result;
}

static bool fits(const char *patterns, const char *mnemonic) {
    for (size_t length; *patterns; patterns += length + (patterns[length] == ' ')) {
        char pattern[64] = "";
        length = strcspn(patterns, " ");
        if (fnmatch(memcpy(pattern, patterns, min_u64(length, sizeof pattern - 1)), mnemonic, FNM_EXTMATCH) == 0)
            return true;
    }
    return false;
}

unsigned disassembler_rule(struct disassembler *disassembler, const struct mnemonic_rule *table, const char *mnemonic) {
    uint64_t key = (uintptr_t)table;
    for (const char *letter = mnemonic; *letter; letter++)
        key = mix64(key) + (uint8_t)*letter;
    uint64_t *known = map_at(&disassembler->rules, key);
    if (!*known) {
        while (table->patterns && !fits(table->patterns, mnemonic))
            table++;
        *known = table->value + UINT64_C(1);
    }
    return (unsigned)(*known - 1);
}

uint8_t disassembler_register(const struct disassembler *disassembler, unsigned capstone_register) {
    const char *name = capstone_register ? disassembler->cs_reg_name(disassembler->handle, capstone_register) : NULL;
    return name ? disassembler->architecture->register_number(name) : 0;
}

static void add_register(uint8_t *numbers, uint8_t *count, unsigned most, uint8_t number) {
    if (number && *count < most && !memchr(numbers, number, *count))
        numbers[(*count)++] = number;
}

void add_source(struct instruction *record, uint8_t number) {
    add_register(record->sources, &record->source_count, MAX_SOURCES, number);
}

void add_destination(struct instruction *record, uint8_t number) {
    add_register(record->destinations, &record->destination_count, MAX_DESTINATIONS, number);
}
