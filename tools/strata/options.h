/* The options that commands share, as argp children. Each takes a zeroed struct as its input. */
#pragma once

#include "run/run.h"

#include <argp.h>

/* MACHINE: -c, -s and --champsim-root. */
struct machine_options {
    const char *name;
    const char **overrides; /* each KEY=VALUE */
    size_t override_count, override_capacity;
    char *root_override; /* the one of them that --champsim-root made */
};
extern const struct argp machine_argp;

/* Loads the machine and applies the overrides, leaving it unchecked so that more can follow. */
struct machine_config *machine_options_load(const struct machine_options *options, struct error *error);
/* The same, checked. */
struct machine_config *machine_options_config(const struct machine_options *options, struct error *error);
void machine_options_free(struct machine_options *options);

/* REGION: --skip, --warmup and --limit. Its input is a `struct region`. */
extern const struct argp region_argp;

/* --sample and --sample-windows, into a struct run_request. */
extern const struct argp sample_argp;

/* REGION, sampling, --cold and --from. Its input is a `struct run_request`. */
extern const struct argp replay_argp;

/* All of those, --mode and --warmup-mode. */
extern const struct argp request_argp;
