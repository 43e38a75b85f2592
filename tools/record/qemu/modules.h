/* Keeps track of what lies where in a program under QEMU, and turns that into symbols. A zeroed table is empty. */
#pragma once

#include "trace/symbols.h"

struct modules {
    struct mapped_file {
        char *path;
        uint64_t address, file_offset; /* of some code in it */
    } * files;
    size_t count, capacity;
    uint64_t heap_start, heap_end;
    uint64_t first_stack_address;
};

void modules_note_file(struct modules *modules, const char *path, uint64_t address, uint64_t file_offset);
/* Takes each result of brk. */
void modules_note_break(struct modules *modules, uint64_t address);
/* Fills an empty table. */
void modules_symbols(const struct modules *modules, struct symbols *symbols);
void modules_free(struct modules *modules);
