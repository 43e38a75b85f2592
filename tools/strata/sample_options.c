#include "strata/options.h"

#include "strata/command.h"

enum { KEY_SAMPLE = 0x4f00, KEY_WINDOWS };

static const struct argp_option sample_rows[] = {
    {"sample", KEY_SAMPLE, NULL, 0, "Time only short windows, and estimate the whole with a 95% interval", 0},
    {"sample-windows", KEY_WINDOWS, "N", 0,
     "Sample with N windows; four times as many about halve the interval (default: 700 to 5000, by length)", 0},
    {0},
};

static error_t parse_sample(int key, char *text, struct argp_state *state) {
    struct run_request *request = state->input;
    switch (key) {
    case KEY_SAMPLE: request->sample = true; return 0;
    case KEY_WINDOWS:
        request->sample = true;
        request->sample_windows = command_count(state, "--sample-windows", text);
        if (request->sample_windows < SAMPLE_LEAST_WINDOWS || request->sample_windows > SAMPLE_MOST_WINDOWS)
            argp_error(state, "--sample-windows is out of range; give from %d to %d", SAMPLE_LEAST_WINDOWS,
                       SAMPLE_MOST_WINDOWS);
        return 0;
    case ARGP_KEY_END:
        if (request->sample && request->mode != RUN_TIMING)
            argp_error(state, "--sample estimates time, and --mode cache has none; leave out one of them");
        return 0;
    default: return ARGP_ERR_UNKNOWN;
    }
}

const struct argp sample_argp = {.options = sample_rows, .parser = parse_sample};
