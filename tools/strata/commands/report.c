#include "base/memory.h"
#include "base/output.h"
#include "report/document.h"
#include "report/html.h"
#include "strata/command.h"
#include "study/manifest.h"
#include "study/page.h"
#include "study/store.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

struct arguments {
    const char *input, *output;
};

static error_t parse_option(int key, char *text, struct argp_state *state) {
    struct arguments *arguments = state->input;
    switch (key) {
    case 'o': arguments->output = text; return 0;
    case ARGP_KEY_ARG:
        if (arguments->input)
            argp_error(state, "a page shows one result or one sweep; `strata compare` takes two results");
        arguments->input = text;
        return 0;
    case ARGP_KEY_END:
        if (!arguments->input)
            argp_error(state, "name a result written by --json, or a sweep's folder");
        if (!arguments->output)
            argp_error(state, "name the page with -o PAGE.html");
        return 0;
    default: return ARGP_ERR_UNKNOWN;
    }
}

static bool report_study(const struct arguments *arguments, struct error *error) {
    char *manifest = text_format("%s/" STORE_MANIFEST, arguments->input);
    bool is_study = access(manifest, F_OK) == 0;
    free(manifest);
    if (!is_study)
        return error_set(error, "%s: this folder holds no sweep; name one that `strata sweep -o` made, or a result",
                         arguments->input);
    struct study study = {.pool.interrupted = command_catch_interrupts(), .shapes_lock = PTHREAD_MUTEX_INITIALIZER};
    bool done = manifest_read(arguments->input, &study, error) && page_check(&study, arguments->output, error) &&
                store_load(&study, true, error) && page_write(&study, arguments->output, error);
    size_t missing = study_count(&study).of[POINT_MISSING];
    if (done && missing)
        fprintf(stderr, "strata: warning: %zu of %zu points have no result yet; run the sweep again to fill them in\n",
                missing, study.point_count);
    study_free(&study);
    return done;
}

static bool report_result(const struct arguments *arguments, struct error *error) {
    if (!output_spares_input(arguments->output, arguments->input, error))
        return false;
    json_t *document = report_document_read(arguments->input, error);
    return document && report_write_result(document, NULL, arguments->output, error);
}

static int report_main(int argc, char **argv) {
    static const struct argp_option options[] = {{"output", 'o', "FILE", 0, "The page to write", 0}, {0}};
    static const struct argp argp = {.options = options,
                                     .parser = parse_option,
                                     .args_doc = "RESULT.json|DIR",
                                     .doc = "Writes a result, or a sweep's folder, as one page that opens offline."};
    struct arguments arguments = {0};
    argp_parse(&argp, argc, argv, 0, NULL, &arguments);
    struct stat status;
    struct error error;
    bool is_folder = stat(arguments.input, &status) == 0 && S_ISDIR(status.st_mode);
    return (is_folder ? report_study : report_result)(&arguments, &error) ? STATUS_DONE : command_fail(&error);
}

const struct command command_report = {"report", "Write a result or a sweep as an HTML page", report_main};
