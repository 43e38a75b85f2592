#include "cache/tiles.h"

#include "base/memory.h"
#include "noc/noc.h"

#include <stdlib.h>

enum { MAX_ENDPOINTS = 2 * MAX_CORES + MAX_SLICES, MAX_DELAY = 40, PACKETS_PER_SENDER = 3 };

struct scrambler {
    struct component component;
    struct port ports[MAX_ENDPOINTS];
    uint8_t in_flight[MAX_ENDPOINTS][CHANNEL_COUNT];
    unsigned count;
    uint64_t random;
};

static void delay(struct scrambler *scrambler, const struct packet *packet) {
    uint64_t cycles = 1 + random_below(&scrambler->random, 1 + random_below(&scrambler->random, MAX_DELAY));
    struct component *self = &scrambler->component;
    message_post(self, self, component_now(self) + cycles * CYCLE, 0, 0, packet);
}

static bool scrambler_receive(struct port *port, const struct packet *packet) {
    struct scrambler *scrambler = (struct scrambler *)port->owner;
    uint8_t *in_flight = &scrambler->in_flight[port->index][packet_channel(packet)];
    if (*in_flight == PACKETS_PER_SENDER)
        return false;
    ++*in_flight;
    struct packet copy = *packet;
    copy.source = (uint16_t)port->index;
    delay(scrambler, &copy);
    return true;
}

static void scrambler_fire(struct component *component, struct event *event) {
    struct scrambler *scrambler = (struct scrambler *)component;
    const struct packet *packet = message_packet(event);
    struct port *out = &scrambler->ports[packet->destination];
    enum channel channel = packet_channel(packet);
    if (port_is_blocked(out, channel) || !port_send(out, packet)) {
        delay(scrambler, packet);
        return;
    }
    scrambler->in_flight[packet->source][channel]--;
    port_offer_retry(&scrambler->ports[packet->source], channel);
}

/* A packet that is held up comes round again by itself. */
static void scrambler_retry(struct port *port, enum channel channel) {
    (void)port, (void)channel;
}

static void scrambler_functional(struct port *port, struct packet *packet) {
    struct port *peer = ((struct scrambler *)port->owner)->ports[packet->destination].peer;
    packet->source = (uint16_t)port->index;
    peer->ops->functional(peer, packet);
}

static void attach_to_scrambler(struct tiles *tiles) {
    static const struct component_ops ops = {.fire = scrambler_fire};
    static const struct port_ops port_ops = {
        .receive = scrambler_receive, .retry = scrambler_retry, .functional = scrambler_functional};
    struct placement placement = mock_placement(tiles->simulation, "scrambler");
    struct scrambler *scrambler = component_create(&placement, &ops, sizeof *scrambler);
    scrambler->random = tiles->plan.seed;
    unsigned slices = tiles->plan.slices;
    for (unsigned i = 0; i < slices + tiles->agent_count; i++) {
        port_init(&scrambler->ports[i], &scrambler->component, &port_ops, i);
        port_connect(&scrambler->ports[i], i < slices ? cache_upper_port(tiles->slices[i], 0)
                                                      : cache_lower_port(tiles->agents[i - slices].cache));
    }
}

/* With the least buffering that a network can have. */
static void attach_to_network(struct tiles *tiles) {
    struct noc_config config = {0};
    param_set_defaults(noc_params, &config);
    config.topology = tiles->plan.fabric == FABRIC_MESH ? NOC_MESH : NOC_CROSSBAR;
    config.vcs = 1 + tiles->plan.seed % 2;
    config.vc_flits = config.send_queue = 1;
    noc_config_fit(&config, tiles->plan.cores);
    struct noc *noc = noc_create(tiles->simulation, &config, NULL);
    unsigned nodes = noc_node_count(&config);
    for (unsigned i = 0; i < tiles->plan.slices; i++)
        noc_attach(noc, i % nodes, cache_upper_port(tiles->slices[i], 0));
    for (unsigned i = 0; i < tiles->agent_count; i++)
        noc_attach(noc, i % nodes, cache_lower_port(tiles->agents[i].cache));
}

static struct cache *add_cache(struct tiles *tiles, const char *name, unsigned instance, unsigned level,
                               unsigned upper_ports) {
    const struct tiles_plan *plan = &tiles->plan;
    bool shared = level == plan->private_levels, last = level + 1 == plan->private_levels;
    struct cache_setup setup = {
        .config = &plan->levels[level],
        .below = shared ? NULL : &plan->levels[level + 1],
        .level = level,
        .upper_ports = upper_ports,
        .place = shared ? CACHE_FIRST_SHARED
                 : last ? CACHE_LAST_PRIVATE
                        : CACHE_PRIVATE,
        .slices = shared ? plan->slices : 1,
        .coherent = plan->coherent,
    };
    if (last && plan->fabric != FABRIC_WIRES)
        setup.route = (struct cache_route){0, (uint16_t)plan->slices, (uint32_t)plan->levels[level + 1].line};
    struct cache *cache = tiles->caches[tiles->cache_count++] =
        cache_from(tiles->simulation, name, (int)instance, setup);
    if (last) {
        unsigned number = tiles->agent_count++;
        tiles->agents[number] = plan->fabric == FABRIC_WIRES ? (struct agent){cache, number, 0}
                                                             : (struct agent){cache, 0, plan->slices + number};
    }
    return cache;
}

static void add_tile(struct tiles *tiles, unsigned core) {
    struct tile *tile = &tiles->cores[core];
    tile->fetch = mock_requester(tiles->simulation);
    tile->data = mock_requester(tiles->simulation);
    tile->l1i = add_cache(tiles, "l1i", core, 0, 1);
    tile->levels[0] = add_cache(tiles, "l1d", core, 0, 1);
    port_connect(&tile->fetch->port, cache_upper_port(tile->l1i, 0));
    port_connect(&tile->data->port, cache_upper_port(tile->levels[0], 0));
    for (unsigned level = 1; level < tiles->plan.private_levels; level++) {
        tile->levels[level] = add_cache(tiles, level == 1 ? "l2" : "l3", core, level, level == 1 ? 2 : 1);
        port_connect(cache_lower_port(tile->levels[level - 1]), cache_upper_port(tile->levels[level], 0));
        if (level == 1)
            port_connect(cache_lower_port(tile->l1i), cache_upper_port(tile->levels[1], 1));
    }
}

struct tiles *tiles_create(const struct tiles_plan *plan) {
    struct tiles *tiles = allocate(1, sizeof *tiles);
    tiles->plan = *plan;
    tiles->simulation = mock_simulation();
    for (unsigned core = 0; core < plan->cores; core++)
        add_tile(tiles, core);
    for (unsigned i = 0; i < plan->slices; i++) {
        unsigned ports = plan->fabric == FABRIC_WIRES ? tiles->agent_count : 1;
        tiles->slices[i] = add_cache(tiles, "llc", i, plan->private_levels, ports);
        tiles->memories[i] = mock_memory(tiles->simulation, MEMORY_CYCLES * CYCLE);
        port_connect(cache_lower_port(tiles->slices[i]), &tiles->memories[i]->port);
    }
    if (plan->fabric == FABRIC_SCRAMBLER)
        attach_to_scrambler(tiles);
    else if (plan->fabric != FABRIC_WIRES)
        attach_to_network(tiles);
    for (unsigned i = 0; plan->fabric == FABRIC_WIRES && i < tiles->agent_count; i++)
        port_connect(cache_lower_port(tiles->agents[i].cache), cache_upper_port(tiles->slices[0], i));
    simulation_start(tiles->simulation);
    return tiles;
}

void tiles_destroy(struct tiles *tiles) {
    simulation_destroy(tiles->simulation);
    free(tiles);
}
