/* The options with which `run` and `sweep` take weighted regions: --regions, --region-length and --region-warmup. */
#pragma once

#include "run/run.h"

#include <argp.h>

struct phase_options {
    const char *regions; /* a file, or a folder with one for each input; NULL if the option was not given */
    uint64_t length, warmup;
    bool has_warmup;
};

/* Its input is a zeroed `struct phase_options`. */
extern const struct argp phase_argp;

/* Sets the request's regions to those of its one input, if the options name any. The caller frees request->regions. */
bool phase_options_apply(const struct phase_options *options, struct run_request *request, struct error *error);
