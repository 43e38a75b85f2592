#include "base/process.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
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

int process_start(pid_t *child, char *const *arguments, char *const *environment,
                  const struct redirection *redirections, size_t count) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int problem = 0;
    for (size_t i = 0; !problem && i < count; i++)
        problem = posix_spawn_file_actions_adddup2(&actions, redirections[i].from, redirections[i].to);
    problem = problem ? problem : posix_spawnp(child, arguments[0], &actions, NULL, arguments, environment);
    posix_spawn_file_actions_destroy(&actions);
    return problem;
}

char *process_output(char *const *arguments, char *const *environment, struct error *error) {
    int input = open("/dev/null", O_RDONLY | O_CLOEXEC);
    int output = memfd_create("output", MFD_CLOEXEC), messages = memfd_create("messages", MFD_CLOEXEC), status = 0;
    const struct redirection streams[] = {{input, STDIN_FILENO}, {output, STDOUT_FILENO}, {messages, STDERR_FILENO}};
    pid_t child;
    int problem = process_start(&child, arguments, environment, streams, COUNT_OF(streams));
    while (!problem && waitpid(child, &status, 0) < 0)
        problem = errno == EINTR ? 0 : errno;
    close(input);
    char *text = text_in(output), *message = text_in(messages);
    if (problem)
        error_set(error, "cannot run %s: %s; check that it is installed and on the PATH", arguments[0],
                  strerror(problem));
    else if (status)
        error_set(error, "%s failed: %s", arguments[0], *message ? message : text);
    free(message);
    if (!problem && !status)
        return text;
    free(text);
    return NULL;
}
