/* A file's source lines, and digests of the texts that were compiled. */
#pragma once

#include "record/elf_file.h"
#include "trace/symbols.h"

void elf_lines_add(struct symbols *symbols, const struct elf_file *file, uint64_t bias);
