#include "strata/options.h"

#include "base/memory.h"
#include "strata/command.h"
#include "trace/open.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { KEY_MODE = 0x4d10, KEY_WARMUP_MODE, KEY_COLD, KEY_FROM, KEY_CHAMPSIM_ROOT };

static const struct argp_option machine_rows[] = {
    {"config", 'c', "MACHINE", 0, "A preset, a machine file or ChampSim's JSON (`strata config --list`)", 0},
    {"set", 's', "KEY=VALUE", 0, "Change one setting, such as l2.size=1MiB (`strata config --keys`)", 0},
    {"champsim-root", KEY_CHAMPSIM_ROOT, "FOLDER", 0, "Build and run the named modules of this ChampSim checkout", 0},
    {0},
};

/* It goes with the overrides, which a sweep keeps for its workers. */
static void add_champsim_root(struct argp_state *state, struct machine_options *options, const char *text) {
    if (options->root_override)
        argp_error(state, "--champsim-root is given twice");
    char *root = realpath(text, NULL);
    options->root_override = text_format(MACHINE_CHAMPSIM_ROOT "%s", root ? root : text);
    APPEND(options->overrides, options->override_count, options->override_capacity) = options->root_override;
    free(root);
}

static error_t parse_machine(int key, char *text, struct argp_state *state) {
    struct machine_options *options = state->input;
    switch (key) {
    case 'c':
        if (options->name)
            argp_error(state, "-c is given twice; a machine file can extend another instead");
        options->name = text;
        return 0;
    case 's':
        if (!strchr(text, '='))
            argp_error(state, "-s '%s' has no value; write it like l2.size=1MiB", text);
        APPEND(options->overrides, options->override_count, options->override_capacity) = text;
        return 0;
    case KEY_CHAMPSIM_ROOT: add_champsim_root(state, options, text); return 0;
    default: return ARGP_ERR_UNKNOWN;
    }
}

const struct argp machine_argp = {.options = machine_rows, .parser = parse_machine};

struct machine_config *machine_options_load(const struct machine_options *options, struct error *error) {
    return machine_config_open(options->name, options->overrides, options->override_count, error);
}

struct machine_config *machine_options_config(const struct machine_options *options, struct error *error) {
    struct machine_config *config = machine_options_load(options, error);
    if (!config || machine_config_check(config, error))
        return config;
    machine_config_free(config);
    return NULL;
}

void machine_options_free(struct machine_options *options) {
    free(options->overrides);
    free(options->root_override);
    *options = (struct machine_options){0};
}

static const struct argp_option replay_rows[] = {
    {"cold", KEY_COLD, NULL, 0, "Do not warm the machine with what --skip and --roi leave out", 0},
    {"from", KEY_FROM, "FORMAT", 0, "The inputs' format, if their content leaves doubt", 0},
    {0},
};

static error_t parse_replay(int key, char *text, struct argp_state *state) {
    struct run_request *request = state->input;
    struct error error;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &request->region;
        state->child_inputs[1] = request;
        return 0;
    case KEY_COLD: request->cold = true; return 0;
    case KEY_FROM:
        if (!trace_check_format(text, &error))
            argp_error(state, "%s", error.message);
        request->format = text;
        return 0;
    default: return ARGP_ERR_UNKNOWN;
    }
}

const struct argp replay_argp = {.options = replay_rows,
                                 .parser = parse_replay,
                                 .children =
                                     (const struct argp_child[]){{.argp = &region_argp}, {.argp = &sample_argp}, {0}}};

static const struct argp_option request_rows[] = {
    {"mode", KEY_MODE, "MODE", 0, "timing (the default), or cache for hits and misses alone", 0},
    {"warmup-mode", KEY_WARMUP_MODE, "MODE", 0, "timing (the default), or cache to warm faster, with no timing", 0},
    {0},
};

static enum run_mode parse_mode(struct argp_state *state, const char *option, const char *text) {
    if (strcasecmp(text, "cache") == 0)
        return RUN_CACHE_ONLY;
    if (strcasecmp(text, "timing") != 0)
        argp_error(state, "%s is '%s'; choose timing or cache", option, text);
    return RUN_TIMING;
}

static error_t parse_request(int key, char *text, struct argp_state *state) {
    struct run_request *request = state->input;
    switch (key) {
    case ARGP_KEY_INIT: state->child_inputs[0] = request; return 0;
    case KEY_MODE: request->mode = parse_mode(state, "--mode", text); return 0;
    case KEY_WARMUP_MODE:
        request->warm_without_timing = parse_mode(state, "--warmup-mode", text) == RUN_CACHE_ONLY;
        return 0;
    default: return ARGP_ERR_UNKNOWN;
    }
}

const struct argp request_argp = {.options = request_rows,
                                  .parser = parse_request,
                                  .children = (const struct argp_child[]){{.argp = &replay_argp}, {0}}};
