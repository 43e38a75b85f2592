/* Picks the recorder for a program's architecture. */
#include "record/record.h"

#include "record/process/source.h"
#include "record/regions.h"

static struct trace_source *open_for_machine(const struct record_options *options, const struct elf_file *program,
                                             struct error *error) {
    switch (program->header.e_machine) {
    case EM_RISCV: return riscv_recorder_open(options, program, error);
    default:
        error_set(
            error,
            "%s: it is built for ELF machine %u, which strata cannot record; build it for RV64, x86-64 or AArch64",
            program->path, program->header.e_machine);
        return NULL;
    }
}

struct trace_source *recorder_open(const struct record_options *options, struct error *error) {
    struct elf_file program;
    if (!elf_file_open(&program, options->argv[0], error))
        return NULL;
    struct trace_source *source = open_for_machine(options, &program, error);
    elf_file_close(&program);
    return source && options->only_regions ? trace_only_regions(source) : source;
}
