/* The QEMU processes that run the program under strata's plugin, and the messages that come from them. */
#pragma once

#include "record/qemu/launch.h"
#include "record/qemu/protocol.h"
#include "record/record.h"

#include <sys/types.h>

enum { EMULATOR_STACK_BYTES = 8 << 20 }; /* the least that QEMU gives the first thread */

struct emulator {
    const char *command; /* such as qemu-x86_64 */
    pid_t process;       /* the first; 0 once it has ended */
    int status;          /* of that, as waitpid gives it */
    bool expects_end;    /* set it once the first process has asked to exit */
    struct ring *ring;
    uint64_t taken, next_look; /* bytes of the ring */
    const volatile sig_atomic_t *interrupted;
    struct message_header header; /* of the latest message */
    uint64_t payload[RUN_MAX_WORDS];
};

/* Takes a zeroed emulator. The error says what to install. Stop it whether or not this succeeds. */
bool emulator_start(struct emulator *emulator, enum trace_isa isa, const char *program, const struct words *arguments,
                    const struct record_options *options, struct error *error);
/* Reads one message, or sets *ended once the first process has ended. Any others then go on unrecorded. */
bool emulator_receive(struct emulator *emulator, bool *ended, struct error *error);
/* Sets the error for a message that makes no sense. Returns false. */
bool emulator_fail_damaged(const struct emulator *emulator, struct error *error);
/* Kills the first process if it still runs. The others then end as soon as they next have something to send. */
void emulator_stop(struct emulator *emulator);
