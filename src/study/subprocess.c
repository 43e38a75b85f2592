#include "study/subprocess.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* Closes the descriptor. */
static char *text_in(int descriptor) {
    off_t size = lseek(descriptor, 0, SEEK_END);
    char *text = allocate(size > 0 ? (size_t)size + 1 : 1, 1);
    for (ssize_t length = size > 0 ? pread(descriptor, text, (size_t)size, 0) : 0;
         length > 0 && text[length - 1] == '\n';)
        text[--length] = '\0';
    close(descriptor);
    return text;
}

/* A user's standing filters for squeue would hide our jobs, and a waiting sbatch would hold back the next array. */
static char **environment_for_slurm(void) {
    size_t count = 0, capacity = 0;
    char **kept = NULL;
    for (char **entry = environ; *entry; entry++)
        if (fnmatch("@(SQUEUE_*|SBATCH_WAIT=*)", *entry, FNM_EXTMATCH) != 0)
            APPEND(kept, count, capacity) = *entry;
    APPEND(kept, count, capacity) = NULL;
    return kept;
}

/* Returns an errno value. */
static int run(const struct texts *words, int output, int messages, int *status) {
    char **arguments = allocate(words->count + 1, sizeof *arguments), **environment = environment_for_slurm();
    memcpy(arguments, words->items, words->count * sizeof *arguments);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    pid_t child;
    int problem = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    problem = problem ? problem : posix_spawn_file_actions_adddup2(&actions, messages, STDERR_FILENO);
    problem = problem ? problem : posix_spawnp(&child, words->items[0], &actions, NULL, arguments, environment);
    while (!problem && waitpid(child, status, 0) < 0)
        problem = errno == EINTR ? 0 : errno;
    posix_spawn_file_actions_destroy(&actions);
    free(environment);
    free(arguments);
    return problem;
}

char *subprocess_output(const struct texts *words, struct error *error) {
    int output = memfd_create("output", MFD_CLOEXEC), messages = memfd_create("messages", MFD_CLOEXEC), status = 0;
    int problem = run(words, output, messages, &status);
    char *text = text_in(output), *message = text_in(messages);
    if (problem)
        error_set(error, "cannot run %s: %s; check that it is installed and on the PATH", words->items[0],
                  strerror(problem));
    else if (status)
        error_set(error, "%s failed: %s", words->items[0], *message ? message : text);
    free(message);
    if (!problem && !status)
        return text;
    free(text);
    return NULL;
}
