#include "record/elf_lines.h"

#include "base/digest.h"
#include "base/map.h"
#include "base/memory.h"
#include "record/line_digests.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { LARGEST_SOURCE = 256 << 20 };

struct line_reader {
    struct symbols *symbols;
    uint64_t bias;
    struct timespec linked; /* when the binary was last written */
    struct map file_names;  /* from libdw's string, by its address, to ours */
    struct map known_texts; /* from a path and its compiler's digest, if any, to our name; units share most files */
    /* Of the unit in hand. */
    const char *folder; /* where it was compiled; may be NULL */
    struct source_file *digests;
    size_t digest_count;
};

static bool is_later(struct timespec a, struct timespec b) {
    return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

/* GCC leaves no digest. A file that has not been written since the binary was is taken to be what it compiled. */
static bool digest_unchanged_file(const char *path, struct timespec linked, struct source_file *source) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || !status.st_size || status.st_size > LARGEST_SOURCE ||
        is_later(status.st_mtim, linked))
        return false;
    FILE *file = fopen(path, "rbe");
    if (!file)
        return false;
    size_t size = (size_t)status.st_size;
    char *text = allocate(size, 1);
    bool whole = fread(text, 1, size, file) == size;
    *source = source_file_of(0, text, size);
    free(text);
    fclose(file);
    return whole;
}

static uint32_t add_file(struct line_reader *reader, const char *path, const struct source_file *compiled) {
    uint64_t version = 0;
    if (compiled)
        memcpy(&version, compiled->digest, sizeof version);
    uint64_t *name = map_at(&reader->known_texts, digest_number_of(path) ^ version);
    if (*name)
        return (uint32_t)*name;
    struct symbols *symbols = reader->symbols;
    struct source_file source = compiled ? *compiled : (struct source_file){0};
    bool known = compiled || digest_unchanged_file(path, reader->linked, &source);
    *name = source.name = symbols_add_name(symbols, path);
    if (known)
        APPEND(symbols->sources, symbols->source_count, symbols->source_capacity) = source;
    return source.name;
}

static uint32_t file_name_of(struct line_reader *reader, Dwarf_Line *line, const char *path) {
    uint64_t *name = map_at(&reader->file_names, (uintptr_t)path);
    if (!*name) {
        char *whole = path[0] != '/' && reader->folder ? text_format("%s/%s", reader->folder, path) : text_copy(path);
        Dwarf_Files *files;
        size_t number;
        bool has_digest = dwarf_line_file(line, &files, &number) == 0 && number < reader->digest_count;
        *name = add_file(reader, whole, has_digest ? &reader->digests[number] : NULL);
        free(whole);
    }
    return *name;
}

/* libdw sorts a unit's rows by address, with the end of a sequence first. Of the others at one address the last holds.
 */
static void add_unit_lines(struct line_reader *reader, Dwarf_Lines *lines, size_t count) {
    struct symbols *symbols = reader->symbols;
    size_t first = symbols->line_count;
    for (size_t i = 0; i < count; i++) {
        Dwarf_Line *line = dwarf_onesrcline(lines, i);
        const char *path = dwarf_linesrc(line, NULL, NULL);
        Dwarf_Addr address;
        int number;
        bool ends;
        if (dwarf_lineaddr(line, &address) || dwarf_lineno(line, &number) || dwarf_lineendsequence(line, &ends))
            continue;
        struct line_row row = {.start = address + reader->bias};
        if (!ends && path && number > 0) {
            row.file = file_name_of(reader, line, path);
            row.line = number;
        }
        if (symbols->line_count > first && symbols->lines[symbols->line_count - 1].start == row.start)
            symbols->line_count--;
        const struct line_row *previous = symbols->line_count > first ? &symbols->lines[symbols->line_count - 1] : NULL;
        if (!previous || previous->file != row.file || previous->line != row.line)
            APPEND(symbols->lines, symbols->line_count, symbols->line_capacity) = row;
    }
}

/* The next section whose name, as ".debug_line" or ".zdebug_line", ends so. libdw has unpacked them by now. */
static Elf_Scn *next_section(Elf *elf, Elf_Scn *section, const char *ending) {
    size_t names;
    while (elf_getshdrstrndx(elf, &names) == 0 && (section = elf_nextscn(elf, section))) {
        GElf_Shdr header;
        const char *name = gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        const char *found = name ? strstr(name, ending) : NULL;
        if (found && (!found[strlen(ending)] || found[strlen(ending)] == '.'))
            return section;
    }
    return NULL;
}

/* libdw reads past the end of a table whose last string is open. */
static bool strings_are_closed(Elf *elf, const char *table) {
    for (Elf_Scn *section = NULL; (section = next_section(elf, section, table));) {
        const Elf_Data *data = elf_rawdata(section, NULL);
        if (data && data->d_buf && data->d_size && ((const char *)data->d_buf)[data->d_size - 1])
            return false;
    }
    return true;
}

static void read_digests(struct line_reader *reader, const Elf_Data *tables, Dwarf_Die *unit_entry) {
    Dwarf_Attribute attribute;
    Dwarf_Word offset;
    free(reader->digests);
    reader->digests = NULL;
    reader->digest_count = 0;
    if (tables && tables->d_buf && dwarf_formudata(dwarf_attr(unit_entry, DW_AT_stmt_list, &attribute), &offset) == 0 &&
        offset < tables->d_size)
        reader->digests =
            line_digests_read((const uint8_t *)tables->d_buf + offset, tables->d_size - offset, &reader->digest_count);
}

void elf_lines_add(struct symbols *symbols, const struct elf_file *file, uint64_t bias) {
    Dwarf *dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    struct stat status;
    if (!dwarf || !strings_are_closed(file->elf, "debug_str") || !strings_are_closed(file->elf, "debug_line_str") ||
        fstat(file->descriptor, &status) != 0) {
        dwarf_end(dwarf);
        return;
    }
    struct line_reader reader = {.symbols = symbols, .bias = bias, .linked = status.st_mtim};
    const Elf_Data *tables = elf_rawdata(next_section(file->elf, NULL, "debug_line"), NULL);
    Dwarf_Die unit_entry;
    uint8_t type;
    for (Dwarf_CU *unit = NULL; dwarf_get_units(dwarf, unit, &unit, NULL, &type, &unit_entry, NULL) == 0;) {
        Dwarf_Lines *lines;
        size_t count;
        if ((type != DW_UT_compile && type != DW_UT_skeleton) || dwarf_getsrclines(&unit_entry, &lines, &count) != 0)
            continue;
        Dwarf_Attribute folder;
        reader.folder = dwarf_formstring(dwarf_attr(&unit_entry, DW_AT_comp_dir, &folder));
        read_digests(&reader, tables, &unit_entry);
        add_unit_lines(&reader, lines, count);
    }
    free(reader.digests);
    map_free(&reader.known_texts);
    map_free(&reader.file_names);
    dwarf_end(dwarf);
}
