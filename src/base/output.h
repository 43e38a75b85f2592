/* A file that appears whole or not at all: it is written under a temporary name beside the real one, then renamed.
 * "-" is standard output; a device or a pipe is written in place. */
#pragma once

#include "base/output_kind.h"

#include <stdio.h>

struct output {
    FILE *file;
    char *path;
    char *temporary; /* NULL when written in place */
};

/* Fails rather than replace a file of another kind. */
bool output_open(struct output *output, const char *path, enum output_kind kind, struct error *error);
/* Fails if any write has failed, so writers need not check each one. Long writers call it now and then. */
bool output_check(struct output *output, struct error *error);
/* Gives the file its name, or removes it and fails. Either way the output is closed. */
bool output_commit(struct output *output, struct error *error);
/* Closes the output and removes what was written. Harmless on a zeroed or closed one. */
void output_abandon(struct output *output);

/* Fails as output_open would, but leaves nothing behind. A command asks before it starts its work. */
bool output_can_be_made(const char *path, enum output_kind kind, struct error *error);
/* Fails if writing `output_path` would replace the file at `input_path`. */
bool output_spares_input(const char *output_path, const char *input_path, struct error *error);
