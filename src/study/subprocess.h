/* Runs one of Slurm's programs, with no shell in between. */
#pragma once

#include "study/study.h"

/* The program is found on the PATH. Returns what it printed, to release with free. If it fails, the error holds its
 * message. */
char *subprocess_output(const struct texts *words, struct error *error);
