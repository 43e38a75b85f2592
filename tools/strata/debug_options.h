/* --debug and its kin, as an argp child whose input is a zeroed `struct debug_options`. */
#pragma once

#include "base/output.h"
#include "kernel/simulation.h"

#include <argp.h>

struct debug_options {
    struct debug_setup setup; /* for simulation_set_debug, once opened */
    const char *path;         /* NULL for standard error */
    struct output output;
};

extern const struct argp debug_argp;

/* The caller first checks that `path` is not one of its inputs. */
bool debug_options_open(struct debug_options *options, struct error *error);
/* Call it after a failed run too: that is when the log is wanted most. */
bool debug_options_close(struct debug_options *options, struct error *error);
