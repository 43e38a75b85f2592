/* What every subcommand shares. commands/NAME.c defines `const struct command command_NAME`. */
#pragma once

#include "base/error.h"

#include <argp.h>
#include <signal.h>

enum { STATUS_DONE = 0, STATUS_FAILED = 1, STATUS_WRONG_CALL = 2 };

struct command {
    const char *name;
    const char *summary;
    /* argv[0] is "strata NAME". Returns the exit status. */
    int (*main)(int argc, char **argv);
};

/* Prints the error and returns STATUS_FAILED. */
int command_fail(const struct error *error);
/* Prints the warnings to standard error. */
void command_warn(const struct warnings *warnings);
/* An option's value as a count ("250K"); anything else ends the process as a wrong call. */
uint64_t command_count(struct argp_state *state, const char *option, const char *text);

/* From this call on, SIGINT, SIGTERM, SIGHUP and SIGPIPE only set the returned flag to their number, so that the
 * command can remove its unfinished files. When the command returns, the process ends by that signal. A second Ctrl-C
 * ends it at once. */
const volatile sig_atomic_t *command_catch_interrupts(void);
/* Fails with "interrupted" once such a signal has come. */
bool command_not_interrupted(struct error *error);
/* Ends the process by the signal that was caught, if there was one. */
void command_pass_on_interrupt(void);
