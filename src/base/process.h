/* Starts other programs, with no shell in between. `arguments` and `environment` end with NULL, and the program,
 * arguments[0], is found on the PATH. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

/* The child's descriptor `to` is the caller's `from`. They are applied in order. */
struct redirection {
    int from, to;
};

/* Returns 0 or an errno value. The caller waits for the child. */
int process_start(pid_t *child, char *const *arguments, char *const *environment,
                  const struct redirection *redirections, size_t count);

/* Runs a program to its end, with no input. Returns what it printed, less the final newlines, to release with free. If
 * it fails, the error holds its message. */
char *process_output(char *const *arguments, char *const *environment, struct error *error);
