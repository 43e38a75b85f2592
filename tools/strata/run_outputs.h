/* The files that a command writes from a run, checked beforehand: one that cannot be written should not cost the run.
 */
#pragma once

#include "base/output.h"
#include "strata/run_inputs.h"

struct run_outputs {
    const char *const *paths; /* NULL where one was not asked for */
    const enum output_kind *kinds;
    size_t count;
};

/* Whether one of them is "-", which then has standard output to itself. */
bool run_outputs_take_stdout(struct run_outputs outputs);
/* Fails if one of them would replace this file, which may be NULL. */
bool run_outputs_spare(struct run_outputs outputs, const char *input, struct error *error);
/* Fails if two are the same file, or if one cannot be made or would replace a file of another kind. */
bool run_outputs_can_be_made(struct run_outputs outputs, struct error *error);
/* Fails for that too, and if one would replace an input or a file of the machine. */
bool run_outputs_check(struct run_outputs outputs, const struct run_inputs *inputs, const struct machine_config *config,
                       struct error *error);
