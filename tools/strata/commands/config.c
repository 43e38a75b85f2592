#include "report/text_reference.h"
#include "strata/command.h"
#include "strata/options.h"

#include <string.h>

enum task { TASK_MACHINE, TASK_LIST = 256, TASK_KEYS, TASK_STATS };

struct arguments {
    struct machine_options machine;
    enum task task;
};

static error_t parse_option(int key, char *text, struct argp_state *state) {
    struct arguments *arguments = state->input;
    switch (key) {
    case ARGP_KEY_INIT: state->child_inputs[0] = &arguments->machine; return 0;
    case TASK_LIST:
    case TASK_KEYS:
    case TASK_STATS: arguments->task = key; return 0;
    case ARGP_KEY_ARG: argp_error(state, "'%s' is not an option; name a machine with -c", text); return 0;
    default: return ARGP_ERR_UNKNOWN;
    }
}

static void list_presets(void) {
    for (const struct embedded_file *preset = machine_presets; preset->name; preset++) {
        const char *summary = preset->text + strspn(preset->text, "#; ");
        printf("%-15.*s %.*s\n", (int)(strlen(preset->name) - strlen(".ini")), preset->name,
               (int)strcspn(summary, "\n"), summary);
    }
}

static bool print_machine(const struct machine_options *options, struct error *error) {
    struct machine_config *config = machine_options_config(options, error);
    if (!config)
        return false;
    command_warn(machine_config_warnings(config));
    struct settings settings = machine_config_settings(config);
    settings_write(&settings, stdout);
    settings_free(&settings);
    machine_config_free(config);
    return true;
}

static int config_main(int argc, char **argv) {
    static const struct argp_option options[] = {
        {"list", TASK_LIST, NULL, 0, "List the presets", 0},
        {"keys", TASK_KEYS, NULL, 0, "Describe every setting", 0},
        {"stats", TASK_STATS, NULL, 0, "Describe every statistic", 0},
        {0},
    };
    static const struct argp_child children[] = {{.argp = &machine_argp}, {0}};
    static const struct argp argp = {.options = options,
                                     .parser = parse_option,
                                     .doc = "Prints a machine as a machine file, with every setting.",
                                     .children = children};
    struct arguments arguments = {0};
    argp_parse(&argp, argc, argv, 0, NULL, &arguments);
    struct error error;
    bool done = true;
    switch (arguments.task) {
    case TASK_MACHINE: done = print_machine(&arguments.machine, &error); break;
    case TASK_LIST: list_presets(); break;
    case TASK_KEYS: report_settings_reference(stdout); break;
    case TASK_STATS: done = report_statistics_reference(stdout, &error); break;
    }
    machine_options_free(&arguments.machine);
    return done ? STATUS_DONE : command_fail(&error);
}

const struct command command_config = {"config", "Print a machine, the presets or the settings", config_main};
