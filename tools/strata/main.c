#include "strata/command.h"

#include "base/memory.h"
#include "base/output.h"

#include <string.h>

#define COMMAND(name) extern const struct command command_##name;
#include "commands.def"
#undef COMMAND

static const struct command *const commands[] = {
#define COMMAND(name) &command_##name,
#include "commands.def"
#undef COMMAND
    NULL,
};

static void print_usage(FILE *stream) {
    fputs("Usage: strata COMMAND [OPTION...] [ARG...]\n"
          "Replays a program through a core, caches, a mesh and DRAM, and says where the cycles went.\n\n",
          stream);
    for (const struct command *const *command = commands; *command; command++)
        fprintf(stream, "  %-10s %s\n", (*command)->name, (*command)->summary);
    fputs("\n`strata COMMAND --help` gives a command's options; `strata --version` gives the version.\n", stream);
}

static int run_command(int argc, char **argv) {
    for (const struct command *const *command = commands; *command; command++) {
        if (strcmp(argv[0], (*command)->name) == 0) {
            char title[64];
            snprintf(title, sizeof title, "strata %s", argv[0]);
            argv[0] = title;
            return (*command)->main(argc, argv);
        }
    }
    fprintf(stderr, "strata: '%s' is not a command; `strata --help` lists them\n", argv[0]);
    return STATUS_WRONG_CALL;
}

static int dispatch(int argc, char **argv) {
    if (argc < 2) {
        print_usage(stderr);
        return STATUS_WRONG_CALL;
    }
    if (strcmp(argv[1], "--version") == 0) {
        puts("strata " STRATA_VERSION);
        return STATUS_DONE;
    }
    if (strcmp(argv[1], "help") == 0 && argc > 2)
        return run_command(2, (char *[]){argv[2], "--help", NULL});
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 || strcmp(argv[1], "help") == 0) {
        print_usage(stdout);
        return STATUS_DONE;
    }
    return run_command(argc - 1, argv + 1);
}

int main(int argc, char **argv) {
    prefer_huge_pages();
    argp_err_exit_status = STATUS_WRONG_CALL;
    signal(SIGXFSZ, SIG_IGN); /* a file size limit is then a write error like any other */
    int status = dispatch(argc, argv);

    struct error error;
    if (!output_check(&(struct output){.file = stdout, .path = "standard output"}, &error) && status == STATUS_DONE)
        status = command_fail(&error);
    command_pass_on_interrupt();
    return status;
}
