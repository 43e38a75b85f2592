#include "noc/traffic.h"
#include "base/memory.h"
#include "config/plan.h"
#include "report/json.h"
#include "report/result.h"
#include "strata/command.h"
#include "strata/options.h"
#include "strata/progress.h"
#include "strata/run_outputs.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    OPTION_PATTERN = 256,
    OPTION_RATE,
    OPTION_FLITS,
    OPTION_SEED,
    OPTION_WARMUP,
    OPTION_CYCLES,
    OPTION_HOTSPOT,
    OPTION_HOTSPOT_SHARE,
    OPTION_LINKS,
    OPTION_JSON,
};
enum { MAX_RATES = 256 };

struct arguments {
    struct machine_options machine;
    struct traffic_setup setup;
    double rates[MAX_RATES];
    size_t rate_count;
    bool links, hotspot_given;
    const char *json;
};

struct study {
    struct noc_config noc;
    double saturation; /* 0 unless it was searched for */
    struct traffic_result *results;
    struct warnings warnings;
};

static enum traffic_pattern parse_pattern(struct argp_state *state, const char *text) {
    for (enum traffic_pattern pattern = 0; pattern < PATTERN_COUNT; pattern++)
        if (strcasecmp(text, traffic_pattern_names[pattern]) == 0)
            return pattern;
    if (strcasecmp(text, "bit-complement") != 0)
        argp_error(state, "--pattern cannot be '%s'; choose uniform, transpose, bitcomp or hotspot", text);
    return PATTERN_BITCOMP;
}

/* Reads up to one of `ends` or the end of the text, and moves past it. */
static double parse_share(struct argp_state *state, const char *option, char **text, const char *ends) {
    char *end;
    double value = strtod(*text, &end);
    end += strspn(end, " ");
    if (!(value > 0 && value <= 1) || !strchr(ends, *end))
        argp_error(state, "%s cannot be '%s'; give a number above 0 and at most 1, such as 0.2", option, *text);
    *text = end + (*end != '\0');
    return value;
}

static void parse_rates(struct argp_state *state, struct arguments *arguments, char *text) {
    do {
        if (arguments->rate_count == MAX_RATES)
            argp_error(state, "--rate takes at most %d rates", MAX_RATES);
        arguments->rates[arguments->rate_count++] = parse_share(state, "--rate", &text, ",");
    } while (*text);
}

static error_t parse_option(int key, char *text, struct argp_state *state) {
    struct arguments *arguments = state->input;
    struct traffic_setup *setup = &arguments->setup;
    arguments->hotspot_given |= key == OPTION_HOTSPOT || key == OPTION_HOTSPOT_SHARE;
    switch (key) {
    case ARGP_KEY_INIT: state->child_inputs[0] = &arguments->machine; return 0;
    case OPTION_PATTERN: setup->pattern = parse_pattern(state, text); return 0;
    case OPTION_RATE: parse_rates(state, arguments, text); return 0;
    case OPTION_FLITS:
        if (!(setup->flits = command_count(state, "--flits", text)))
            argp_error(state, "--flits must be at least 1");
        return 0;
    case OPTION_SEED: setup->seed = command_count(state, "--seed", text); return 0;
    case OPTION_WARMUP: setup->warmup = command_count(state, "--warmup", text); return 0;
    case OPTION_CYCLES:
        if (!(setup->window = command_count(state, "--cycles", text)))
            argp_error(state, "--cycles must be at least 1");
        return 0;
    case OPTION_HOTSPOT: setup->hotspot = command_count(state, "--hotspot", text); return 0;
    case OPTION_HOTSPOT_SHARE: setup->hotspot_share = parse_share(state, "--hotspot-share", &text, ""); return 0;
    case OPTION_LINKS: arguments->links = true; return 0;
    case OPTION_JSON: arguments->json = text; return 0;
    case ARGP_KEY_END:
        if (arguments->hotspot_given && setup->pattern != PATTERN_HOTSPOT)
            argp_error(state, "--hotspot and --hotspot-share need --pattern hotspot");
        return 0;
    default: return ARGP_ERR_UNKNOWN;
    }
}

static bool find_network(const struct machine_config *config, struct study *study, struct error *error) {
    const struct machine_plan *plan = machine_config_plan(config);
    if (!plan->machine.network)
        return error_set(error, "this machine has no network; choose one that has, such as -c booksim-mesh");
    if (!plan_network(plan, max_u64(plan->machine.cores, 1), &study->noc, error))
        return false;
    if (noc_node_count(&study->noc) == 1)
        warnings_add(&study->warnings,
                     "the network has only one node; set noc.width and noc.height, or use -c booksim-mesh");
    return true;
}

static bool choose_rates(struct arguments *arguments, struct study *study, struct error *error) {
    static const double shares[] = {0.02, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 1};
    if (!traffic_find_saturation(&study->noc, &arguments->setup, &study->saturation, error))
        return false;
    for (size_t i = 0; i < COUNT_OF(shares); i++)
        arguments->rates[arguments->rate_count++] = (double)(uint64_t)(shares[i] * study->saturation * 1e6 + 0.5) / 1e6;
    return true;
}

static bool measure(struct arguments *arguments, struct study *study, struct progress *progress, struct error *error) {
    if (arguments->links && study->noc.topology != NOC_MESH)
        warnings_add(&study->warnings, "a crossbar has no links to list");
    if (!arguments->rate_count && !choose_rates(arguments, study, error))
        return false;
    study->results = allocate(arguments->rate_count, sizeof *study->results);
    for (size_t i = 0; i < arguments->rate_count; i++) {
        struct traffic_setup setup = arguments->setup;
        struct traffic_result *result = &study->results[i];
        setup.rate = arguments->rates[i];
        progress_update(progress, i, (double)i / (double)arguments->rate_count);
        if (!traffic_run(&study->noc, &setup, result, error))
            return false;
        if (!result->drained)
            warnings_add(&study->warnings,
                         "at rate %g the network is saturated: packets were still waiting at the end, so the latency "
                         "is a lower bound",
                         setup.rate);
        else if (traffic_is_saturated(result))
            warnings_add(&study->warnings,
                         "at rate %g the network is saturated: the sources' queues grow, and with them the latency",
                         setup.rate);
        else if (!result->packets)
            warnings_add(&study->warnings, "at rate %g no packet was made in the window; raise --cycles", setup.rate);
    }
    return true;
}

static void print_curve(const struct arguments *arguments, const struct study *study) {
    const struct noc_config *noc = &study->noc;
    printf("%" PRIu64 "x%" PRIu64 " %s, %s traffic, %" PRIu64 "-flit packets\n\n", noc->width, noc->height,
           noc->topology == NOC_MESH ? "mesh" : "crossbar", traffic_pattern_names[arguments->setup.pattern],
           arguments->setup.flits);
    printf("%9s %9s %10s %8s %6s %10s\n", "offered", "accepted", "latency", "worst", "hops", "packets");
    for (const struct traffic_result *result = study->results; result < study->results + arguments->rate_count;
         result++)
        printf("%9.4f %9.4f %10.2f %8" PRIu64 " %6.2f %10" PRIu64 "%s\n", result->rate, result->accepted_rate,
               result->latency, result->worst_latency, result->hops, result->packets,
               traffic_is_saturated(result) ? "  saturated" : "");
    puts("\nRates are flits per node per cycle, and latencies are cycles.");
    if (study->saturation)
        printf("The network saturates at %.3f, where latency passes three times that of an empty network.\n",
               study->saturation);
}

static void print_busiest_link(const struct noc_config *noc, const struct traffic_result *result) {
    unsigned busiest = 0;
    enum direction way = LOCAL;
    for (unsigned node = 0; node < noc_node_count(noc); node++)
        for (enum direction direction = 0; direction < DIRECTIONS; direction++)
            if (result->link_use[node][direction] > result->link_use[busiest][way]) {
                busiest = node;
                way = direction;
            }
    printf("At rate %g the busiest link is node %u's %s output, in use %.1f%% of the time; --links lists them all.\n",
           result->rate, busiest, direction_names[way], 100 * result->link_use[busiest][way]);
}

static void print_links(const struct noc_config *noc, const struct traffic_result *result) {
    printf("\nUse of each router's outputs at rate %g\n%5s %3s %3s", result->rate, "node", "x", "y");
    for (enum direction direction = 0; direction < DIRECTIONS; direction++)
        printf(" %7s", direction_names[direction]);
    for (unsigned node = 0; node < noc_node_count(noc); node++) {
        printf("\n%5u %3" PRIu64 " %3" PRIu64, node, node % noc->width, node / noc->width);
        for (enum direction direction = 0; direction < DIRECTIONS; direction++)
            if (traffic_has_link(noc, node, direction))
                printf(" %6.1f%%", 100 * result->link_use[node][direction]);
            else
                printf(" %7s", "-");
    }
    putchar('\n');
}

static json_t *describe_setup(const struct traffic_setup *setup) {
    json_t *object = json_pack("{ss so so so}", "pattern", traffic_pattern_names[setup->pattern], "flits",
                               report_json_count(setup->flits), "seed", report_json_count(setup->seed), "warmup",
                               report_json_count(setup->warmup));
    if (setup->pattern == PATTERN_HOTSPOT) {
        json_object_set_new(object, "hotspot", report_json_count(setup->hotspot));
        json_object_set_new(object, "hotspot_share", json_real(setup->hotspot_share));
    }
    return object;
}

static json_t *describe_curve(const struct arguments *arguments, const struct study *study) {
    json_t *curve = json_array();
    for (size_t i = 0; i < arguments->rate_count; i++) {
        struct stat_list point = {0};
        traffic_add_stats(&point, &study->results[i]);
        json_array_append_new(curve, report_json_stats(&point));
        stat_list_free(&point);
    }
    return curve;
}

static bool write_json(const struct arguments *arguments, const struct machine_config *config,
                       const struct study *study, double seconds, struct error *error) {
    const struct traffic_result *last = &study->results[arguments->rate_count - 1];
    struct settings settings = machine_config_settings(config);
    struct stat_list stats = {0};
    traffic_add_stats(&stats, last);
    if (study->saturation)
        stat_list_add_real(&stats, "noc.saturation_rate", study->saturation);
    traffic_add_link_stats(&stats, &study->noc, last);
    json_t *result = report_json_result(&(struct result_parts){.config = report_json_settings(&settings),
                                                               .stats = &stats,
                                                               .warnings = &study->warnings,
                                                               .host_seconds = seconds});
    json_object_set_new(result, "traffic", describe_setup(&arguments->setup));
    json_object_set_new(result, "curve", describe_curve(arguments, study));
    stat_list_free(&stats);
    settings_free(&settings);
    return report_json_write(result, arguments->json, OUTPUT_RESULT, error);
}

static bool drive(struct arguments *arguments, const struct machine_config *config, struct study *study,
                  struct error *error) {
    const char *json = arguments->json;
    if (!run_outputs_check((struct run_outputs){&json, (enum output_kind[]){OUTPUT_RESULT}, 1}, &(struct run_inputs){0},
                           config, error))
        return false;
    struct progress progress = progress_start("rates");
    command_catch_interrupts();
    bool done = find_network(config, study, error) && measure(arguments, study, &progress, error);
    progress_clear(&progress);
    if (done && !(json && strcmp(json, "-") == 0)) {
        print_curve(arguments, study);
        if (study->noc.topology == NOC_MESH)
            (arguments->links ? print_links : print_busiest_link)(&study->noc,
                                                                  &study->results[arguments->rate_count - 1]);
    }
    return done && (!json || write_json(arguments, config, study, progress_seconds(&progress), error));
}

static int traffic_main(int argc, char **argv) {
    static const struct argp_option options[] = {
        {"pattern", OPTION_PATTERN, "P", 0, "uniform (the default), transpose, bitcomp or hotspot", 0},
        {"rate", OPTION_RATE, "R,...", 0, "Flits per node per cycle; without it, a curve up to saturation", 0},
        {"flits", OPTION_FLITS, "N", 0, "Flits in each packet (1)", 0},
        {"seed", OPTION_SEED, "N", 0, "Seeds the random traffic (1)", 0},
        {"warmup", OPTION_WARMUP, "CYCLES", 0, "Cycles before the measured window (3000)", 0},
        {"cycles", OPTION_CYCLES, "CYCLES", 0, "The measured window (20000, or more at low rates)", 0},
        {"hotspot", OPTION_HOTSPOT, "NODE", 0, "The hotspot pattern's node (0)", 0},
        {"hotspot-share", OPTION_HOTSPOT_SHARE, "SHARE", 0, "Packets that go there; the rest are uniform (0.2)", 0},
        {"links", OPTION_LINKS, NULL, 0, "List each link's use at the last rate", 0},
        {"json", OPTION_JSON, "FILE", 0, "Write the result as JSON too; with -, write only that", 0},
        {0}};
    static const struct argp_child children[] = {{&machine_argp, 0, "The machine:", 1}, {0}};
    static const struct argp argp = {
        .options = options,
        .parser = parse_option,
        .doc = "Drives the machine's network alone with synthetic packets, and reports latency, hops and link use.",
        .children = children};
    struct arguments arguments = {
        .setup = {.flits = 1, .seed = 1, .warmup = 3000, .hotspot_share = 0.2, .go_on = command_not_interrupted}};
    struct study study = {0};
    struct error error;
    argp_parse(&argp, argc, argv, 0, NULL, &arguments);
    struct machine_config *config = machine_options_config(&arguments.machine, &error);
    bool done = config && drive(&arguments, config, &study, &error);
    command_warn(&study.warnings);
    warnings_free(&study.warnings);
    free(study.results);
    machine_config_free(config);
    machine_options_free(&arguments.machine);
    return done ? STATUS_DONE : command_fail(&error);
}

const struct command command_traffic = {"traffic", "Drive the network alone with synthetic packets", traffic_main};
