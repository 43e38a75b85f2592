#include "strata/phase_options.h"

#include "analysis/phases/origin.h"
#include "strata/command.h"

enum { OPTION_REGIONS = 768, OPTION_LENGTH, OPTION_WARMUP };

static error_t parse_option(int key, char *text, struct argp_state *state) {
    struct phase_options *options = state->input;
    switch (key) {
    case OPTION_REGIONS: options->regions = text; return 0;
    case OPTION_LENGTH:
        options->length = command_count(state, "--region-length", text);
        if (!options->length)
            argp_error(state, "--region-length is 0; give the length that SimPoint's intervals had, such as 100M");
        return 0;
    case OPTION_WARMUP:
        options->warmup = min_u64(command_count(state, "--region-warmup", text), INT64_MAX / 2);
        options->has_warmup = true;
        return 0;
    case ARGP_KEY_END:
        if (!options->regions && (options->length || options->has_warmup))
            argp_error(state, "--region-length and --region-warmup need --regions");
        return 0;
    default: return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_option rows[] = {
    {"regions", OPTION_REGIONS, "FILE", 0,
     "Run only these weighted regions, and combine them: a result of `strata simpoint`, SimPoint's NAME.simpoints, or "
     "a folder with such a file for each input",
     0},
    {"region-length", OPTION_LENGTH, "N", 0, "Instructions in each interval of a .simpoints file", 0},
    {"region-warmup", OPTION_WARMUP, "N", 0,
     "Run each region apart, after a warm-up of N (default: one pass warms each from all that came before it)", 0},
    {0},
};

const struct argp phase_argp = {.options = rows, .parser = parse_option};

bool phase_options_apply(const struct phase_options *options, struct run_request *request, struct error *error) {
    if (!options->regions)
        return true;
    if (request->input_count != 1)
        return error_set(error, "--regions describes one program, but there are %zu inputs; run each by itself",
                         request->input_count);
    if (request->region.skip || request->region.warmup || request->region.limit)
        return error_set(error, "--regions says what to run, so --skip, --warmup and --limit do not apply; use "
                                "--region-warmup to set each region's warm-up");
    struct phases phases = {0};
    bool done = phases_read_for(request, options->regions, options->length, &phases, error);
    if (done) {
        request->regions = phases_regions(&phases, options->has_warmup ? options->warmup : PHASES_USUAL_WARMUP);
        request->region_count = phases.count;
        request->regions_in_one_pass = !options->has_warmup;
    }
    phases_free(&phases);
    return done;
}
