#include "study/isolate.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* In memory that both processes see. */
struct outcome {
    struct worker worker;
    struct error error;
    bool ended, done;
};

/* A plugin's `exit` must not flush the parent's streams a second time. */
static void leave_at_once(int status, void *unused) {
    (void)unused;
    _exit(status);
}

static int await(const struct pool *pool, pid_t child, const struct outcome *outcome, struct worker *worker) {
    enum { LONGEST_PAUSE_MICROSECONDS = 10000 };
    int status = 0;
    for (uint64_t pause = 500; waitpid(child, &status, WNOHANG) == 0;
         pause = min_u64(2 * pause, LONGEST_PAUSE_MICROSECONDS)) {
        if (pool->interrupted && *pool->interrupted)
            kill(child, SIGKILL);
        worker->share = outcome->worker.share;
        usleep((useconds_t)pause);
    }
    return status;
}

bool isolate(const struct pool *pool, bool (*task)(void *context, struct worker *worker, struct error *error),
             void *context, struct worker *worker, struct error *error) {
    struct outcome *outcome = mmap(NULL, sizeof *outcome, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (outcome == MAP_FAILED)
        return error_set(error, "cannot map memory for the run: %s", strerror(errno));
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        on_exit(leave_at_once, NULL);
        outcome->done = task(context, &outcome->worker, &outcome->error);
        outcome->ended = true;
        _exit(0);
    }
    int problem = errno, status = child < 0 ? 0 : await(pool, child, outcome, worker);
    bool done = outcome->ended && outcome->done;
    if (child < 0)
        error_set(error, "cannot start a process for the run: %s; use fewer jobs", strerror(problem));
    else if (outcome->ended)
        *error = outcome->error;
    else if (WIFSIGNALED(status))
        error_set(error, "the run crashed (%s); try its plugin or module with `strata run`",
                  strsignal(WTERMSIG(status)));
    else
        error_set(error, "the run exited with status %d; try its plugin or module with `strata run`",
                  WEXITSTATUS(status));
    munmap(outcome, sizeof *outcome);
    return done;
}
