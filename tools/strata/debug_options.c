#include "strata/debug_options.h"

#include "strata/command.h"

#include <string.h>
#include <strings.h>

enum { OPTION_DEBUG = 0x700, OPTION_FILE, OPTION_START, OPTION_END, OPTION_BREAK, OPTION_WATCHDOG };

#define FLAG_NAMES "event, core, branch, tlb, cache, noc, dram or all"

static const struct argp_option debug_rows[] = {
    {"debug", OPTION_DEBUG, "FLAG,...", 0, "Log what these parts do: " FLAG_NAMES, 0},
    {"debug-file", OPTION_FILE, "FILE", 0, "Write the log there, not to standard error", 0},
    {"debug-start", OPTION_START, "TICK", 0, "Start the log at this tick", 0},
    {"debug-end", OPTION_END, "TICK", 0, "End the log before this tick", 0},
    {"break-at", OPTION_BREAK, "TICK", 0, "Stop in the debugger before this tick's events", 0},
    {"watchdog", OPTION_WATCHDOG, "TICKS", 0, "Give up after this long with no progress (50M of the slowest cycles)",
     0},
    {0},
};

static bool is_word(const char *text, size_t length, const char *word) {
    return strlen(word) == length && !strncasecmp(text, word, length);
}

static uint32_t parse_flag(struct argp_state *state, const char *text, size_t length) {
    if (is_word(text, length, "all"))
        return low_mask(DEBUG_COUNT);
    for (enum debug_flag flag = 0; flag < DEBUG_COUNT; flag++)
        if (is_word(text, length, debug_flag_name(flag)))
            return 1U << flag;
    argp_error(state, "--debug has no flag '%.*s'; choose from " FLAG_NAMES, (int)length, text);
    return 0;
}

static uint32_t parse_flags(struct argp_state *state, const char *text) {
    uint32_t flags = 0;
    do {
        text += strspn(text, ", ");
        size_t length = strcspn(text, ", ");
        flags |= parse_flag(state, text, length);
        text += length;
    } while (text[strspn(text, ", ")]);
    return flags;
}

/* A debugger sees the signal although it is ignored; without one, the run goes on. */
static void stop_in_debugger(void) {
    fputs("strata: --break-at reached; a debugger, if one is attached, stops here\n", stderr);
    signal(SIGTRAP, SIG_IGN);
    raise(SIGTRAP);
}

static void check_options(struct argp_state *state, const struct debug_options *options) {
    const struct debug_setup *setup = &options->setup;
    if (!setup->flags && (options->path || setup->start || setup->end))
        argp_error(state, "--debug-file, --debug-start and --debug-end need --debug to say what to log");
    if (setup->end && setup->end <= setup->start)
        argp_error(state, "--debug-end must be after --debug-start");
}

static error_t parse_option(int key, char *text, struct argp_state *state) {
    struct debug_options *options = state->input;
    switch (key) {
    case OPTION_DEBUG: options->setup.flags |= parse_flags(state, text); return 0;
    case OPTION_FILE: options->path = text; return 0;
    case OPTION_START: options->setup.start = command_count(state, "--debug-start", text); return 0;
    case OPTION_END:
        options->setup.end = command_count(state, "--debug-end", text);
        if (!options->setup.end)
            argp_error(state, "--debug-end must be after tick 0");
        return 0;
    case OPTION_BREAK:
        options->setup.break_at = command_count(state, "--break-at", text);
        options->setup.on_break = stop_in_debugger;
        return 0;
    case OPTION_WATCHDOG:
        options->setup.watchdog = command_count(state, "--watchdog", text);
        if (!options->setup.watchdog)
            argp_error(state, "--watchdog must be at least 1");
        return 0;
    case ARGP_KEY_END: check_options(state, options); return 0;
    default: return ARGP_ERR_UNKNOWN;
    }
}

const struct argp debug_argp = {.options = debug_rows, .parser = parse_option};

bool debug_options_open(struct debug_options *options, struct error *error) {
    options->setup.log = stderr;
    if (!options->path)
        return true;
    if (!output_open(&options->output, options->path, OUTPUT_DEBUG_LOG, error))
        return false;
    options->setup.log = options->output.file;
    return true;
}

bool debug_options_close(struct debug_options *options, struct error *error) {
    return !options->output.file || output_commit(&options->output, error);
}
