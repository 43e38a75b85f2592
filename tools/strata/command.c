#include "strata/command.h"

#include "base/units.h"

#include <errno.h>
#include <stdio.h>
#include <sys/time.h>

static volatile sig_atomic_t caught_signal;

int command_fail(const struct error *error) {
    if (caught_signal != SIGPIPE) /* a reader such as head has had enough, which is no news */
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

static void do_nothing(int number) {
    (void)number;
}

/* The signal may come just before a read from an idle pipe, so a timer keeps breaking such waits from then on. */
static void note_signal(int number) {
    static const struct itimerval often = {.it_interval.tv_usec = 100000, .it_value.tv_usec = 100000};
    int saved = errno;
    caught_signal = caught_signal ? caught_signal : number;
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = do_nothing}, NULL);
    setitimer(ITIMER_REAL, &often, NULL);
    errno = saved;
}

const volatile sig_atomic_t *command_catch_interrupts(void) {
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};
    /* No SA_RESTART: a read from an idle pipe must give up too. */
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct sigaction inherited,
            action = {.sa_handler = note_signal, .sa_flags = numbers[i] == SIGPIPE ? 0 : SA_RESETHAND};
        if (sigaction(numbers[i], NULL, &inherited) == 0 && inherited.sa_handler != SIG_IGN) /* as under nohup */
            sigaction(numbers[i], &action, NULL);
    }
    return &caught_signal;
}

bool command_not_interrupted(struct error *error) {
    return !caught_signal || error_set(error, "interrupted");
}

void command_pass_on_interrupt(void) {
    if (!caught_signal)
        return;
    signal(caught_signal, SIG_DFL);
    raise(caught_signal);
}
