#include "policy/plugin_image.h"

#include "base/memory.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <gelf.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Library functions that keep nothing for their caller. One that is missing here only makes a restore slower. */
static const char stateless_functions[] =
    "@(?(__)mem@(cpy|move|set|cmp|chr)?(_chk)|str@(len|cmp|ncmp)|qsort|?(l)abs|"
    "@(log?(2|10)|exp?(2)|pow|sqrt|floor|ceil|?(l)round|fabs|fmin|fmax|fmod|tanh)?(f)|"
    "?(__)?(f|sn)printf?(_chk)|?(f)puts|fwrite|putchar|fputc|stdout|stderr|abort|__assert_fail|__stack_chk_*|"
    "__cxa_finalize|__gxx_personality_v0|_Unwind_Resume|__gmon_start__|_ITM_*|__getauxval)";
/* The C library has one state for these in the whole process. strata/plugin.h gives a plugin its own `rand`. */
static const char shared_generators[] = "@(?(s)rand?(om)|[dlms]rand48)";

static bool matches(const char *pattern, const char *name) {
    return fnmatch(pattern, name, FNM_EXTMATCH) == 0;
}

/* The loader maps segments without looking at the file's size, so a cut file would end in a bus error. */
static bool check_segments(Elf *elf, struct plugin_image *image) {
    GElf_Ehdr header;
    if (!gelf_getehdr(elf, &header) || header.e_type != ET_DYN)
        return false;
    for (int i = 0; i < header.e_phnum; i++) {
        GElf_Phdr segment;
        if (!gelf_getphdr(elf, i, &segment) || segment.p_offset > image->size ||
            segment.p_filesz > image->size - segment.p_offset)
            return false;
        image->may_hide_state |= segment.p_type == PT_TLS;
    }
    return true;
}

static Elf_Scn *find_dynamic_symbols(Elf *elf, GElf_Shdr *header) {
    Elf_Scn *section = elf_nextscn(elf, NULL);
    while (section && !(gelf_getshdr(section, header) && header->sh_type == SHT_DYNSYM))
        section = elf_nextscn(elf, section);
    return section;
}

/* C++ marks the statics of inline functions and templates as unique, and the loader would give all copies the same
 * ones. As ordinary symbols they are each copy's own. */
static bool prepare_symbols(Elf *elf, const GElf_Shdr *header, Elf_Data *symbols, struct plugin_image *image,
                            struct error *error) {
    GElf_Sym symbol;
    for (int i = 1; gelf_getsym(symbols, i, &symbol); i++) {
        if (GELF_ST_BIND(symbol.st_info) == STB_GNU_UNIQUE)
            image->bytes[header->sh_offset + i * sizeof symbol + offsetof(GElf_Sym, st_info)] =
                GELF_ST_INFO(STB_GLOBAL, GELF_ST_TYPE(symbol.st_info));
        const char *name = elf_strptr(elf, header->sh_link, symbol.st_name);
        if (symbol.st_shndx != SHN_UNDEF || !name)
            continue;
        if (matches(shared_generators, name))
            return error_set(error,
                             "it calls the C library's %s, whose state every cache and run would share; use rand() or "
                             "context->random, and rebuild it against this strata's headers",
                             name);
        image->may_hide_state |= !matches(stateless_functions, name);
    }
    return true;
}

static bool prepare(struct plugin_image *image, struct error *error) {
    elf_version(EV_CURRENT);
    Elf *elf = elf_memory(image->bytes, image->size);
    GElf_Shdr header;
    Elf_Scn *section =
        gelf_getclass(elf) == ELFCLASS64 && check_segments(elf, image) ? find_dynamic_symbols(elf, &header) : NULL;
    Elf_Data *symbols = section ? elf_getdata(section, NULL) : NULL;
    bool done = symbols ? prepare_symbols(elf, &header, symbols, image, error)
                        : error_set(error, "not a whole shared object; build a plugin with %s", PLUGIN_HOW_TO_BUILD);
    elf_end(elf);
    return done;
}

bool plugin_image_read(struct plugin_image *image, const char *path, struct error *error) {
    enum { MOST_MIB = 1024 };
    *image = (struct plugin_image){0};
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return error_from_errno(error, path, "open");
    struct stat status;
    size_t size = fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) ? (size_t)status.st_size : 0;
    bool fits = size <= (size_t)MOST_MIB << 20;
    image->bytes = allocate(fits ? size + 1 : 1, 1);
    image->size = fits && read(descriptor, image->bytes, size) == (ssize_t)size ? size : 0;
    close(descriptor);
    if (fits ? prepare(image, error) : error_set(error, "a plugin may have at most %d MiB; strip it", MOST_MIB))
        return true;
    free(image->bytes);
    return error_prefix(error, "%s", path);
}
