#include "record/qemu/interrupts.h"

#include <errno.h>
#include <signal.h>
#include <stddef.h>

static volatile sig_atomic_t receiver, one_came;
static struct sigaction before;

/* A terminal signals the program too. Any other sender may have named strata alone. */
static void pass_on(int number, siginfo_t *info, void *context) {
    (void)context;
    int saved = errno;
    one_came = true;
    if (receiver && info->si_code != SI_KERNEL)
        kill(receiver, number);
    errno = saved;
}

void interrupts_pass_to(pid_t program) {
    receiver = program;
    sigaction(SIGINT, NULL, &before);
    if (before.sa_handler != SIG_IGN) /* as in a shell's background job */
        sigaction(SIGINT, &(struct sigaction){.sa_sigaction = pass_on, .sa_flags = SA_SIGINFO | SA_RESTART}, NULL);
}

bool interrupts_end_with_program(void) {
    receiver = 0;
    return one_came;
}

void interrupts_take_back(void) {
    sigaction(SIGINT, &before, NULL);
    receiver = one_came = 0;
}
