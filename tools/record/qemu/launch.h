/* The command that runs a program under QEMU and the plugin. The recorder builds one for the first program, and the
 * plugin, which has this file compiled in, for each that follows. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A zeroed list is empty. */
struct words {
    char **items; /* each allocated */
    size_t count, capacity;
};

void words_add(struct words *words, const char *word);
/* The items, with a NULL after them. */
char **words_list(struct words *words);
void words_free(struct words *words);

/* The plugin must know QEMU's version before it is given any argument. */
#define QEMU_VERSION_VARIABLE "STRATA_QEMU_VERSION"

struct launch {
    const char *qemu, *plugin;
    const char *sysroot;   /* may be NULL */
    unsigned qemu_version; /* 100 * major + minor, or 0 if it does not say */
    bool is_x86;
    int ring_id;
    uint32_t process;
};

/* Follows `#!` lines as Linux does, and changes the arguments to suit. Returns the path of the file that would really
 * run, for the caller to free. An absolute path is looked for under `sysroot` first, unless that is NULL. */
char *launch_find_program(const char *path, const char *sysroot, struct words *arguments);

/* Fills QEMU's own `command` and `environment` from the program's. */
void launch_build(const struct launch *launch, const char *program, const struct words *arguments,
                  const struct words *variables, struct words *command, struct words *environment);
