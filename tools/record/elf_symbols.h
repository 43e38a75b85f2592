/* Reads a loaded file's functions, global objects and source lines. */
#pragma once

#include "record/elf_file.h"
#include "trace/symbols.h"

/* Adds them at their addresses plus `bias`; call symbols_sort after the last file. Whatever the file lacks, or holds
 * in damaged form, is left out. */
void elf_symbols_add(struct symbols *symbols, const struct elf_file *file, uint64_t bias);

/* Adds an object such as "[heap]", unless it is empty. */
void elf_symbols_add_area(struct symbols *symbols, const char *name, uint64_t start, uint64_t end);
