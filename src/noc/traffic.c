#include "noc/traffic.h"

#include "base/memory.h"
#include "kernel/simulation.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *const traffic_pattern_names[PATTERN_COUNT] = {"uniform", "transpose", "bitcomp", "hotspot"};

enum { SLICE_CYCLES = 256, LEAST_WINDOW = 20000, WANTED_PACKETS = 20000, MOST_NODE_CYCLES = 100000000 };
enum { SATURATION_STEPS = 200, SATURATION_SLOWDOWN = 3 };
static const uint64_t MOST_CYCLES = 1000000000000;

/* Time is counted in cycles: a tick is one. */
struct experiment {
    const struct noc_config *config;
    const struct traffic_setup *setup;
    struct simulation *simulation;
    uint64_t start, end, give_up; /* cycles */
    uint64_t threshold;           /* a draw below it makes a packet */
    unsigned sources_behind;      /* that have yet to send all their packets of the window */
    uint64_t sent, arrived, total_latency, total_hops, worst_latency;
};

/* A source's queue is not stored: `created` just falls behind the clock while the network refuses. */
struct source {
    struct component component;
    struct port port;
    struct event send;
    struct experiment *experiment;
    uint64_t random;
    uint64_t created; /* of the next packet */
    unsigned destination;
    bool past_window;
};

static unsigned draw_destination(struct source *source) {
    const struct experiment *experiment = source->experiment;
    const struct traffic_setup *setup = experiment->setup;
    unsigned node = source->component.instance, width = experiment->config->width;
    unsigned nodes = noc_node_count(experiment->config);
    if (setup->pattern == PATTERN_TRANSPOSE)
        return node % width * width + node / width;
    if (setup->pattern == PATTERN_BITCOMP)
        return nodes - 1 - node;
    if (setup->pattern == PATTERN_HOTSPOT && random_fraction(&source->random) < setup->hotspot_share)
        return setup->hotspot;
    return random_below(&source->random, nodes);
}

static void draw_packet(struct source *source, uint64_t cycle) {
    struct experiment *experiment = source->experiment;
    uint64_t random = source->random;
    while (cycle < experiment->give_up && random_next(&random) >> 1 >= experiment->threshold)
        cycle++;
    source->random = random;
    source->created = cycle;
    source->destination = draw_destination(source);
    experiment->sources_behind -= !source->past_window && cycle >= experiment->end;
    source->past_window = cycle >= experiment->end;
}

static bool is_measured(const struct experiment *experiment, uint64_t created) {
    return created >= experiment->start && created < experiment->end;
}

static void send_due(struct source *source) {
    struct experiment *experiment = source->experiment;
    while (source->created <= component_now(&source->component)) {
        struct packet packet = {.kind = PACKET_DATA,
                                .id = source->created,
                                .destination = source->destination,
                                .data_bytes = (experiment->setup->flits - 1) * experiment->config->flit};
        if (!port_send(&source->port, &packet))
            return;
        experiment->sent += is_measured(experiment, source->created);
        draw_packet(source, source->created + 1);
    }
    event_schedule(&source->send, source->created);
}

static void fire(struct component *component, struct event *event) {
    (void)event;
    send_due((struct source *)component);
}

static void retry(struct port *port, enum channel channel) {
    (void)channel;
    send_due((struct source *)port->owner);
}

static bool receive(struct port *port, const struct packet *packet) {
    struct experiment *experiment = ((struct source *)port->owner)->experiment;
    if (!is_measured(experiment, packet->id))
        return true;
    int width = (int)experiment->config->width, from = packet->source, to = packet->destination;
    uint64_t latency = component_now(port->owner) - packet->id;
    experiment->arrived++;
    experiment->total_latency += latency;
    experiment->worst_latency = max_u64(experiment->worst_latency, latency);
    if (experiment->config->topology == NOC_MESH)
        experiment->total_hops += abs(from % width - to % width) + abs(from / width - to / width);
    return true;
}

static void build(struct experiment *experiment) {
    static const struct component_ops ops = {.fire = fire};
    static const struct port_ops port_ops = {.receive = receive, .retry = retry};
    experiment->simulation = simulation_create(experiment->config->frequency, 1);
    struct noc *noc = noc_create(experiment->simulation, experiment->config, NULL);
    for (unsigned node = 0; node < noc_node_count(experiment->config); node++) {
        struct placement placement = {.simulation = experiment->simulation, .name = "source", .instance = (int)node};
        struct source *source = component_create(&placement, &ops, sizeof *source);
        source->experiment = experiment;
        source->random = mix64(mix64(experiment->setup->seed) + node);
        port_init(&source->port, &source->component, &port_ops, 0);
        event_init(&source->send, &source->component, 0, PRIORITY_DEFAULT);
        noc_attach(noc, node, &source->port);
        experiment->sources_behind++;
        draw_packet(source, 0);
        event_schedule(&source->send, source->created);
    }
    simulation_start(experiment->simulation);
}

static bool run_until(struct experiment *experiment, uint64_t end, struct error *error) {
    for (uint64_t now; (now = simulation_now(experiment->simulation)) < end;)
        if ((experiment->setup->go_on && !experiment->setup->go_on(error)) ||
            simulation_run(experiment->simulation, min_u64(now + SLICE_CYCLES, end), error) == STOP_FAILED)
            return false;
    return true;
}

/* Adds `weight` times each link's flits to its use, and returns the flits delivered. */
static uint64_t read_counters(struct experiment *experiment, struct traffic_result *result, double weight) {
    size_t count;
    uint64_t delivered = 0;
    simulation_settle(experiment->simulation);
    const struct stat_group *groups = simulation_stat_groups(experiment->simulation, &count);
    for (const struct stat_group *group = groups; group < groups + count; group++) {
        if (group->table == &noc_stat_table)
            delivered += ((const struct noc_stats *)group->counters)->flits;
        for (unsigned port = 0; group->table == &noc_link_stat_table && port < DIRECTIONS; port++)
            result->link_use[group->owner->instance][port] +=
                weight * (double)((const struct noc_link_stats *)group->counters)->flits[port];
    }
    return delivered;
}

static bool is_drained(const struct experiment *experiment) {
    return !experiment->sources_behind && experiment->arrived == experiment->sent;
}

static bool measure(struct experiment *experiment, struct traffic_result *result, struct error *error) {
    double window = (double)result->window;
    if (!run_until(experiment, experiment->start, error))
        return false;
    uint64_t before = read_counters(experiment, result, -1 / window);
    if (!run_until(experiment, experiment->end, error))
        return false;
    uint64_t accepted = read_counters(experiment, result, 1 / window) - before;
    for (result->cycles = experiment->end; !is_drained(experiment) && result->cycles < experiment->give_up;) {
        result->cycles = min_u64(result->cycles + SLICE_CYCLES, experiment->give_up);
        if (!run_until(experiment, result->cycles, error))
            return false;
    }
    result->all_flits = read_counters(experiment, result, 0);
    result->accepted_rate = (double)accepted / window / noc_node_count(experiment->config);
    result->drained = is_drained(experiment);
    result->packets = experiment->arrived;
    result->latency = ratio((double)experiment->total_latency, (double)experiment->arrived);
    result->hops = ratio((double)experiment->total_hops, (double)experiment->arrived);
    result->worst_latency = experiment->worst_latency;
    return true;
}

static bool check_setup(const struct noc_config *config, const struct traffic_setup *setup, struct error *error) {
    uint64_t most_flits = 1 + UINT16_MAX / config->flit;
    if (!setup->flits || setup->flits > most_flits)
        return error_set(error, "a packet cannot have %" PRIu64 " flits; give between 1 and %" PRIu64, setup->flits,
                         most_flits);
    if (setup->pattern == PATTERN_TRANSPOSE && config->width != config->height)
        return error_set(error,
                         "transpose traffic needs a square network, and this is %" PRIu64 " by %" PRIu64
                         "; make noc.width and noc.height equal",
                         config->width, config->height);
    if (setup->pattern == PATTERN_HOTSPOT && setup->hotspot >= noc_node_count(config))
        return error_set(error, "the hotspot, node %" PRIu64 ", is not in the network; choose a node from 0 to %u",
                         setup->hotspot, noc_node_count(config) - 1);
    if (setup->warmup > MOST_CYCLES || setup->window > MOST_CYCLES)
        return error_set(error, "the warm-up and the window can each have at most %" PRIu64 " cycles", MOST_CYCLES);
    return true;
}

static uint64_t choose_window(const struct noc_config *config, double packet_rate) {
    double node_cycles = WANTED_PACKETS / packet_rate;
    return max_u64(LEAST_WINDOW, (node_cycles < MOST_NODE_CYCLES ? (uint64_t)node_cycles : MOST_NODE_CYCLES) /
                                     noc_node_count(config));
}

bool traffic_run(const struct noc_config *config, const struct traffic_setup *setup, struct traffic_result *result,
                 struct error *error) {
    if (!check_setup(config, setup, error))
        return false;
    double packet_rate = setup->rate / (double)setup->flits;
    memset(result, 0, sizeof *result);
    result->rate = setup->rate;
    result->window = setup->window ? setup->window : choose_window(config, packet_rate);
    struct experiment experiment = {.config = config,
                                    .setup = setup,
                                    .start = setup->warmup,
                                    .end = setup->warmup + result->window,
                                    .threshold = (uint64_t)(packet_rate * 0x1p63)};
    experiment.give_up = experiment.end + max_u64(result->window, LEAST_WINDOW);
    build(&experiment);
    bool done = measure(&experiment, result, error);
    simulation_destroy(experiment.simulation);
    return done;
}

bool traffic_find_saturation(const struct noc_config *config, const struct traffic_setup *setup, double *rate,
                             struct error *error) {
    struct traffic_result *result = allocate(1, sizeof *result);
    struct traffic_setup trial = *setup;
    unsigned holds = 1, fails = SATURATION_STEPS + 1;
    trial.rate = 1.0 / SATURATION_STEPS;
    bool done = traffic_run(config, &trial, result, error);
    double most_latency = SATURATION_SLOWDOWN * result->latency;
    while (done && holds + 1 < fails) {
        unsigned middle = (holds + fails) / 2;
        trial.rate = (double)middle / SATURATION_STEPS;
        done = traffic_run(config, &trial, result, error);
        *(result->drained && result->latency <= most_latency ? &holds : &fails) = middle;
    }
    *rate = (double)holds / SATURATION_STEPS;
    free(result);
    return done;
}

/* The margin is a twentieth, and four standard deviations of the number of packets. */
bool traffic_is_saturated(const struct traffic_result *result) {
    return !result->drained ||
           (result->packets && result->accepted_rate < result->rate * (0.95 - 4 / sqrt((double)result->packets)));
}

bool traffic_has_link(const struct noc_config *config, unsigned node, enum direction direction) {
    unsigned x = node % config->width, y = node / config->width;
    const bool has[DIRECTIONS] = {x + 1 < config->width, x > 0, y + 1 < config->height, y > 0, true};
    return config->topology == NOC_MESH && has[direction];
}

void traffic_add_stats(struct stat_list *list, const struct traffic_result *result) {
    stat_list_add_real(list, "noc.offered_rate", result->rate);
    stat_list_add_real(list, "noc.accepted_rate", result->accepted_rate);
    stat_list_add_real(list, "noc.packet_latency_cycles", result->latency);
    stat_list_add_count(list, "noc.worst_latency_cycles", result->worst_latency);
    stat_list_add_real(list, "noc.hops", result->hops);
    stat_list_add_count(list, "noc.packets", result->packets);
    stat_list_add_count(list, "noc.drained", result->drained);
    stat_list_add_count(list, "noc.window_cycles", result->window);
    stat_list_add_count(list, "noc.simulated_cycles", result->cycles);
    stat_list_add_count(list, "noc.simulated_flits", result->all_flits);
}

void traffic_add_link_stats(struct stat_list *list, const struct noc_config *config,
                            const struct traffic_result *result) {
    for (unsigned node = 0; node < noc_node_count(config); node++) {
        for (enum direction direction = 0; direction < DIRECTIONS; direction++) {
            char name[48];
            snprintf(name, sizeof name, "noc.link.%u.%s_use", node, direction_names[direction]);
            if (traffic_has_link(config, node, direction))
                stat_list_add_real(list, name, result->link_use[node][direction]);
        }
    }
}
