#include "record/qemu/modules.h"

#include "base/memory.h"
#include "record/elf_symbols.h"
#include "record/qemu/emulator.h"

#include <stdlib.h>

void modules_note_file(struct modules *modules, const char *path, uint64_t address, uint64_t file_offset) {
    size_t i = 0;
    while (i < modules->count && modules->files[i].address - modules->files[i].file_offset != address - file_offset)
        i++;
    /* An address has one name, so a library that is loaded where an unloaded one was takes its place. */
    if (i == modules->count)
        APPEND(modules->files, modules->count, modules->capacity) = (struct mapped_file){0};
    free(modules->files[i].path);
    modules->files[i] = (struct mapped_file){text_copy(path), address, file_offset};
}

void modules_note_break(struct modules *modules, uint64_t address) {
    modules->heap_start = modules->heap_start ? modules->heap_start : address;
    modules->heap_end = max_u64(modules->heap_end, address);
}

void modules_symbols(const struct modules *modules, struct symbols *symbols) {
    for (size_t i = 0; i < modules->count; i++) {
        struct elf_file file;
        struct error ignored; /* code can be mapped from any file, and the file can be gone by now */
        uint64_t bias;
        if (!elf_file_open(&file, modules->files[i].path, &ignored))
            continue;
        if (elf_file_bias(&file, modules->files[i].file_offset, modules->files[i].address, &bias))
            elf_symbols_add(symbols, &file, bias);
        elf_file_close(&file);
    }
    elf_symbols_add_area(symbols, "[heap]", modules->heap_start, modules->heap_end);
    uint64_t top = (modules->first_stack_address | 4095) + 1;
    if (top > EMULATOR_STACK_BYTES)
        elf_symbols_add_area(symbols, "[stack]", top - EMULATOR_STACK_BYTES, top);
    symbols_sort(symbols);
}

void modules_free(struct modules *modules) {
    for (size_t i = 0; i < modules->count; i++)
        free(modules->files[i].path);
    free(modules->files);
}
