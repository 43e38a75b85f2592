#include "record/elf_symbols.h"

#include "base/memory.h"
#include "record/elf_lines.h"

#include <stdlib.h>
#include <string.h>

/* The C++ ABI's demangler, from libsupc++, which has no C header. */
char *cxa_demangle(const char *name, char *buffer, size_t *length, int *status) __asm__("__cxa_demangle");

struct candidate {
    const char *name;
    uint64_t start, size, section_end;
    bool is_code, is_label;
};

struct candidates {
    Elf *elf;
    struct candidate *items;
    size_t count, capacity;
};

static void consider_symbol(void *context, const char *name, const GElf_Sym *symbol) {
    struct candidates *candidates = context;
    GElf_Shdr section;
    if (!gelf_getshdr(elf_getscn(candidates->elf, symbol->st_shndx), &section) || !(section.sh_flags & SHF_ALLOC))
        return;
    unsigned type = GELF_ST_TYPE(symbol->st_info);
    bool is_code = section.sh_flags & SHF_EXECINSTR;
    bool is_label = type == STT_NOTYPE && name[0] != '$' && name[0] != '.'; /* as assembly code has them */
    bool wanted =
        is_code ? type == STT_FUNC || type == STT_GNU_IFUNC || is_label : type == STT_OBJECT && symbol->st_size;
    if (wanted)
        APPEND(candidates->items, candidates->count, candidates->capacity) = (struct candidate){
            name, symbol->st_value, symbol->st_size, section.sh_addr + section.sh_size, is_code, is_label};
}

static int compare_numbers(uint64_t a, uint64_t b) {
    return (a > b) - (a < b);
}

/* By address; among aliases, the name that a programmer knows comes first: "malloc" before "__libc_malloc". */
static int compare_candidates(const void *left, const void *right) {
    const struct candidate *a = left, *b = right;
    const int keys[] = {
        compare_numbers(a->start, b->start),
        compare_numbers(b->size, a->size),
        a->is_label - b->is_label,
        compare_numbers(strspn(a->name, "_"), strspn(b->name, "_")),
        compare_numbers(strlen(a->name), strlen(b->name)),
    };
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (keys[i])
            return keys[i];
    return strcmp(a->name, b->name);
}

static uint32_t add_demangled(struct symbols *symbols, const char *name) {
    char *unversioned = text_format("%.*s", (int)strcspn(name, "@"), name);
    char *demangled = strncmp(name, "_Z", 2) == 0 ? cxa_demangle(unversioned, NULL, NULL, NULL) : NULL;
    uint32_t offset = symbols_add_name(symbols, demangled ? demangled : unversioned);
    free(demangled);
    free(unversioned);
    return offset;
}

/* A symbol without a size reaches to the next one. */
static uint64_t end_of(const struct candidate *candidate, const struct candidate *last) {
    if (candidate->size)
        return candidate->start + candidate->size;
    for (const struct candidate *next = candidate + 1; next <= last; next++)
        if (next->start > candidate->start)
            return min_u64(next->start, candidate->section_end);
    return candidate->section_end;
}

static void add_symbols(struct symbols *symbols, const struct elf_file *file, uint64_t bias) {
    struct candidates candidates = {.elf = file->elf};
    elf_file_visit_symbols(file, consider_symbol, &candidates);
    if (!candidates.count)
        return;
    qsort(candidates.items, candidates.count, sizeof *candidates.items, compare_candidates);
    uint32_t module = symbols_add_name(symbols, basename(file->path));
    uint64_t covered = 0;
    const struct candidate *last = &candidates.items[candidates.count - 1];
    for (const struct candidate *candidate = candidates.items; candidate <= last; candidate++) {
        if (candidate->start < covered)
            continue;
        uint64_t end = end_of(candidate, last);
        covered = max_u64(end, candidate->start + 1);
        if (end + bias <= candidate->start + bias)
            continue;
        struct symbol_array *array = candidate->is_code ? &symbols->functions : &symbols->objects;
        APPEND(array->items, array->count, array->capacity) = (struct symbol){
            candidate->start + bias, end - candidate->start, add_demangled(symbols, candidate->name), module};
    }
    free(candidates.items);
}

/* Linkage stubs, and a stripped library's inner functions, go by their file's name: "[libgomp.so.1]". */
static void name_gaps(struct symbols *symbols, size_t first, const struct elf_file *file, uint64_t bias) {
    enum { LARGEST_PADDING = 15 };
    const Elf64_Phdr *code = elf_file_code(file);
    struct symbol_array *functions = &symbols->functions;
    size_t end = functions->count;
    if (!code || first == end)
        return;
    char *name = text_format("[%s]", basename(file->path));
    struct symbol gap = {code->p_vaddr + bias, 0, symbols_add_name(symbols, name), functions->items[first].module};
    free(name);
    uint64_t code_end = gap.start + code->p_memsz;
    for (size_t i = first; i <= end; i++) {
        struct symbol next = i < end ? functions->items[i] : (struct symbol){.start = code_end};
        gap.size = max_u64(min_u64(next.start, code_end), gap.start) - gap.start;
        if (gap.size > LARGEST_PADDING)
            APPEND(functions->items, functions->count, functions->capacity) = gap;
        gap.start = max_u64(gap.start, next.start + next.size);
    }
}

void elf_symbols_add(struct symbols *symbols, const struct elf_file *file, uint64_t bias) {
    size_t first_function = symbols->functions.count;
    add_symbols(symbols, file, bias);
    name_gaps(symbols, first_function, file, bias);
    elf_lines_add(symbols, file, bias);
}

void elf_symbols_add_area(struct symbols *symbols, const char *name, uint64_t start, uint64_t end) {
    struct symbol_array *objects = &symbols->objects;
    if (start < end)
        APPEND(objects->items, objects->count, objects->capacity) =
            (struct symbol){.start = start, .size = end - start, .name = symbols_add_name(symbols, name)};
}
