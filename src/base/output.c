#include "base/output.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

/* The new file takes the permissions of the one that it replaces, which may be NULL. */
static FILE *open_temporary(struct output *output, const struct stat *replaced) {
    /* Random, not the process id: hosts that share a file system may write one path at once. */
    unsigned tag = 0;
    if (getentropy(&tag, sizeof tag) != 0 || (replaced && access(output->path, W_OK) != 0))
        return NULL;
    output->temporary = text_format("%s.%08x.partial", output->path, tag);
    FILE *file = fopen(output->temporary, "wxe");
    if (file && replaced)
        fchmod(fileno(file), replaced->st_mode & 0777); /* some file systems have none */
    return file;
}

/* Such a name may lead to a regular file that the shell opened, which must not be replaced. */
static int descriptor_named(const char *path) {
    if (strncmp(path, "/dev/fd/", strlen("/dev/fd/")) == 0)
        return (int)strtol(path + strlen("/dev/fd/"), NULL, 10);
    return strcmp(path, "/dev/stdout") == 0 ? STDOUT_FILENO : strcmp(path, "/dev/stderr") == 0 ? STDERR_FILENO : -1;
}

static void release(struct output *output) {
    free(output->path);
    free(output->temporary);
    *output = (struct output){0};
}

bool output_open(struct output *output, const char *path, enum output_kind kind, struct error *error) {
    struct stat status;
    bool exists = stat(path, &status) == 0;
    *output = (struct output){0};
    if (strcmp(path, "-") == 0) {
        *output = (struct output){.file = stdout, .path = text_copy("standard output")};
    } else if (exists && descriptor_named(path) >= 0) {
        output->path = text_copy(path);
        output->file = fdopen(fcntl(descriptor_named(path), F_DUPFD_CLOEXEC, 0), "w");
    } else if (exists && !S_ISREG(status.st_mode)) {
        output->path = text_copy(path);
        output->file = fopen(path, "we");
    } else if (!output_kind_may_replace(kind, path, error)) {
        return false;
    } else {
        /* Replace what a link points at, not the link. */
        char *target = realpath(path, NULL);
        output->path = target ? target : text_copy(path);
        output->file = open_temporary(output, exists ? &status : NULL);
    }
    if (output->file)
        return true;
    error_from_errno(error, path, "write");
    release(output);
    return false;
}

bool output_check(struct output *output, struct error *error) {
    return (fflush(output->file) == 0 && !ferror(output->file)) || error_from_errno(error, output->path, "write");
}

bool output_commit(struct output *output, struct error *error) {
    if (!output_check(output, error)) {
        output_abandon(output);
        return false;
    }
    bool done = output->file == stdout || fclose(output->file) == 0;
    done = done && (!output->temporary || rename(output->temporary, output->path) == 0);
    if (!done) {
        error_from_errno(error, output->path, "write");
        if (output->temporary)
            unlink(output->temporary);
    }
    release(output);
    return done;
}

void output_abandon(struct output *output) {
    if (output->file && output->file != stdout)
        fclose(output->file);
    if (output->temporary)
        unlink(output->temporary);
    release(output);
}

bool output_can_be_made(const char *path, enum output_kind kind, struct error *error) {
    struct stat status;
    if (stat(path, &status) == 0 && S_ISFIFO(status.st_mode)) /* opening it would end its reader's input */
        return true;
    struct output output;
    if (!output_open(&output, path, kind, error))
        return false;
    output_abandon(&output);
    return true;
}

bool output_spares_input(const char *output_path, const char *input_path, struct error *error) {
    struct stat written, read;
    if (strcmp(output_path, "-") == 0 || stat(output_path, &written) != 0 || !S_ISREG(written.st_mode))
        return true;
    if ((strcmp(input_path, "-") == 0 ? fstat(STDIN_FILENO, &read) : stat(input_path, &read)) != 0)
        return true;
    return written.st_dev != read.st_dev || written.st_ino != read.st_ino ||
           error_set(error, "%s: is also an input, which writing it would destroy; choose another name", output_path);
}
