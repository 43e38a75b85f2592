#include "calibrate/calibrate.h"
#include "base/output.h"
#include "calibrate/host.h"
#include "calibrate/native.h"
#include "calibrate/simulated.h"
#include "strata/command.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { KEY_SECONDS = 256, KEY_SIMULATE, KEY_ISA, USUAL_SECONDS = 8, MOST_SECONDS = 3600 };

struct arguments {
    const char *output, *base, *simulated;
    enum trace_isa isa;
    uint64_t seconds;
};

static error_t parse_option(int key, char *text, struct argp_state *state) {
    struct arguments *arguments = state->input;
    switch (key) {
    case 'o': arguments->output = text; return 0;
    case 'c': arguments->base = text; return 0;
    case KEY_SIMULATE: arguments->simulated = text; return 0;
    case KEY_SECONDS:
        arguments->seconds = command_count(state, "--seconds", text);
        if (arguments->seconds > MOST_SECONDS)
            argp_error(state, "--seconds is at most %d", MOST_SECONDS);
        return 0;
    case KEY_ISA:
        arguments->isa = strcasecmp(text, "aarch64") == 0 ? ISA_AARCH64 : ISA_X86_64;
        if (arguments->isa == ISA_X86_64 && strcasecmp(text, "x86-64") != 0 && strcasecmp(text, "x86_64") != 0)
            argp_error(state, "--isa is x86-64 or aarch64, not '%s'", text);
        return 0;
    case ARGP_KEY_ARG: argp_error(state, "'%s' is not an option; name the file to write with -o", text); return 0;
    case ARGP_KEY_END:
        if (!arguments->output)
            argp_error(state, "name the machine file to write with -o");
        if (arguments->isa && !arguments->simulated)
            argp_error(state, "--isa is for --simulate; this computer is measured with its own instructions");
        return 0;
    default: return ARGP_ERR_UNKNOWN;
    }
}

static struct machine_config *load(const char *name, struct error *error) {
    struct machine_config *config = machine_config_load(name, error);
    if (config && machine_config_check(config, error))
        return config;
    machine_config_free(config);
    return NULL;
}

static bool measure(const struct arguments *arguments, struct calibration *calibration, struct error *error) {
    struct machine_config *simulated = NULL;
    if (arguments->simulated && !(simulated = load(arguments->simulated, error)))
        return false;
    struct subject *subject = simulated ? simulated_subject(simulated, calibration->isa) : native_subject(error);
    if (!subject)
        return false;
    if (!simulated)
        host_apply_reported_sizes(&calibration->draft);
    fprintf(stderr, "Measuring %s, starting from %s\n", simulated ? arguments->simulated : "this computer",
            arguments->base);
    calibration_measure(calibration, subject, (double)arguments->seconds);
    machine_config_free(simulated);
    return true;
}

static bool write_out(const struct arguments *arguments, const struct calibration *calibration,
                      const struct draft *start, struct error *error) {
    struct output output;
    if (!output_open(&output, arguments->output, OUTPUT_CALIBRATION, error))
        return false;
    /* A file is named in full, since `extends` starts from the new file's folder. */
    char *path = machine_config_file(start->config, 0) ? realpath(arguments->base, NULL) : NULL;
    calibration_write_machine(calibration, path ? path : arguments->base, &start->settings, output.file);
    free(path);
    if (strcmp(arguments->output, "-") != 0)
        calibration_write_table(calibration, "", stdout);
    return output_commit(&output, error);
}

static bool spares_its_sources(const char *output, const struct machine_config *config, struct error *error) {
    for (size_t i = 0; machine_config_file(config, i); i++)
        if (!output_spares_input(output, machine_config_file(config, i), error))
            return false;
    return true;
}

static bool calibrate(const struct arguments *arguments, struct error *error) {
    struct machine_config *config = load(arguments->base, error);
    if (!config)
        return false;
    struct draft start = draft_of(config);
    struct calibration calibration = {
        .draft = draft_copy(&start), .isa = arguments->isa, .interrupted = command_catch_interrupts()};
    bool done = spares_its_sources(arguments->output, config, error) &&
                output_can_be_made(arguments->output, OUTPUT_CALIBRATION, error) &&
                measure(arguments, &calibration, error);
    if (done)
        calibration_fit(&calibration);
    done = done && command_not_interrupted(error) && write_out(arguments, &calibration, &start, error);
    draft_free(&calibration.draft);
    draft_free(&start);
    return done;
}

static int calibrate_main(int argc, char **argv) {
    static const struct argp_option options[] = {
        {"output", 'o', "FILE", 0, "The machine file to write", 0},
        {"config", 'c', "MACHINE", 0, "Start from this preset or file, not from the nearest preset", 0},
        {"seconds", KEY_SECONDS, "N", 0, "Processor time for the probes (8); more helps on a noisy computer", 0},
        {"simulate", KEY_SIMULATE, "MACHINE", 0, "Measure this simulated machine instead, to check the method", 0},
        {"isa", KEY_ISA, "NAME", 0, "The simulated probes' instructions: x86-64 or aarch64", 0},
        {0},
    };
    static const struct argp argp = {
        .options = options, .parser = parse_option, .doc = "Measures this computer and writes its machine file."};
    struct arguments arguments = {.seconds = USUAL_SECONDS};
    argp_parse(&argp, argc, argv, 0, NULL, &arguments);
    if (!arguments.base)
        arguments.base = host_nearest_preset();
    if (!arguments.isa)
        arguments.isa = NATIVE_ISA;
    struct error error;
    return calibrate(&arguments, &error) ? STATUS_DONE : command_fail(&error);
}

const struct command command_calibrate = {"calibrate", "Measure this computer and write its machine file",
                                          calibrate_main};
