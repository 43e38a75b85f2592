#include "strata/command.h"

#include "base/units.h"

#include <stdio.h>

static volatile sig_atomic_t caught_signal;

int command_fail(const struct error *error) {
    fprintf(stderr, "strata: %s\n", error->message);
    return STATUS_FAILED;
}

void command_warn(const struct warnings *warnings) {
    for (size_t i = 0; i < warnings->count; i++)
        fprintf(stderr, "strata: warning: %s\n", warnings->messages[i]);
}

uint64_t command_count(struct argp_state *state, const char *option, const char *text) {
    struct error error;
    uint64_t count = 0;
    if (!units_parse(UNIT_COUNT, text, &count, &error))
        argp_error(state, "%s: %s", option, error.message);
    return count;
}

static void note_signal(int number) {
    caught_signal = number;
}

const volatile sig_atomic_t *command_catch_interrupts(void) {
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    /* No SA_RESTART: a read from an idle pipe must give up too. */
    struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESETHAND}, inherited;
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (sigaction(numbers[i], NULL, &inherited) == 0 && inherited.sa_handler != SIG_IGN) /* as under nohup */
            sigaction(numbers[i], &action, NULL);
    return &caught_signal;
}

bool command_not_interrupted(struct error *error) {
    return !caught_signal || error_set(error, "interrupted");
}

void command_pass_on_interrupt(void) {
    if (caught_signal)
        raise(caught_signal);
}
