/* A QEMU process that runs the program under strata's plugin, and the messages that come from it. */
#pragma once

#include "qemu/protocol.h"
#include "record/record.h"

#include <stdio.h>
#include <sys/types.h>

enum { EMULATOR_STACK_BYTES = 8 << 20 }; /* the least that QEMU gives the first thread */

struct emulator {
    const char *command; /* such as qemu-x86_64 */
    pid_t process;       /* 0 once it has been waited for */
    FILE *messages;
    const volatile sig_atomic_t *interrupted;
    struct message_header header; /* of the latest message */
    uint64_t payload[MESSAGE_MAX_BYTES / sizeof(uint64_t) + 1];
};

/* Takes a zeroed emulator. The error says what to install. Stop it whether or not this succeeds. */
bool emulator_start(struct emulator *emulator, enum trace_isa isa, const char *program,
                    const struct record_options *options, struct error *error);
/* Reads one message, or sets *ended. */
bool emulator_receive(struct emulator *emulator, bool *ended, struct error *error);
/* Sets the error for a message that makes no sense. Returns false. */
bool emulator_fail_damaged(const struct emulator *emulator, struct error *error);
/* After the last message. `status` is as waitpid gives it. */
bool emulator_wait(struct emulator *emulator, int *status, struct error *error);
/* Kills it if it still runs. */
void emulator_stop(struct emulator *emulator);
