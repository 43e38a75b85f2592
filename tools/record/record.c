/* Picks the recorder for a program's architecture. */
#include "record/record.h"

#include "base/memory.h"
#include "record/process/source.h"
#include "record/qemu/source.h"
#include "record/regions.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static struct trace_source *open_for_machine(const struct record_options *options, const struct elf_file *program,
                                             struct error *error) {
    switch (program->header.e_machine) {
    case EM_RISCV: return riscv_recorder_open(options, program, error);
    case EM_X86_64:
    case EM_AARCH64: return qemu_recorder_open(options, program, error);
    default:
        error_set(
            error,
            "%s: it is built for ELF machine %u, which strata cannot record; build it for RV64, x86-64 or AArch64",
            program->path, program->header.e_machine);
        return NULL;
    }
}

/* A bare name is looked for along PATH, as a shell does, and then in the current folder. */
static char *find_program(const char *name) {
    for (const char *folders = strchr(name, '/') ? NULL : getenv("PATH"); folders && *folders;) {
        size_t length = strcspn(folders, ":");
        char *path = text_format("%.*s/%s", (int)length, folders, name);
        struct stat status;
        if (length && stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0)
            return path;
        free(path);
        folders += length + (folders[length] == ':');
    }
    return text_copy(name);
}

struct trace_source *recorder_open(const struct record_options *options, struct error *error) {
    struct trace_source *source = NULL;
    struct elf_file program;
    char *path = find_program(options->argv[0]);
    if (elf_file_open(&program, path, error)) {
        source = open_for_machine(options, &program, error);
        elf_file_close(&program);
    }
    free(path);
    return source && options->only_regions ? trace_only_regions(source) : source;
}
