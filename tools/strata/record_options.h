/* The options of every command that runs a program. */
#pragma once

#include "record/record.h"

#include <argp.h>

/* An argp child whose input is a zeroed `struct record_options`. It leaves `argv` to its parent. */
extern const struct argp record_argp;

void record_options_free(struct record_options *options);
