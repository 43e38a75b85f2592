/* The inputs of a command that runs a machine: traces, and perhaps a program after "--". */
#pragma once

#include "run/run.h"
#include "strata/record_options.h"

struct run_inputs {
    struct run_input *items;
    size_t count, capacity;
    struct record_options record; /* its `argv` is NULL unless the last input is a program */
};

/* Its input is a zeroed `struct run_inputs`. Parse with ARGP_IN_ORDER. */
extern const struct argp run_inputs_argp;

void run_inputs_add(struct run_inputs *inputs, const char *path);
/* Names them in the request. */
void run_inputs_apply(const struct run_inputs *inputs, struct run_request *request);

/* Runs the request on these inputs, catching interrupts and showing progress. Free the result either way. */
bool run_inputs_run(struct run_inputs *inputs, const struct run_request *request, struct run_result *result,
                    struct error *error);
void run_inputs_free(struct run_inputs *inputs);
