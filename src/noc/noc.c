/* Builds the network, and gives its nodes their life cycle. */
#include "base/memory.h"
#include "kernel/simulation.h"
#include "noc/links.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>

static void fire(struct component *component, struct event *event) {
    struct node *node = (struct node *)component;
    if (node->noc->config.topology == NOC_MESH)
        link_fire(node, event);
    else
        crossbar_fire(node, event);
}

static void settle(struct component *component) {
    struct node *node = (struct node *)component;
    flights_land(node->driver);
    node->stats.node_cycles = node->link_stats.router_cycles = component_cycle(component);
}

unsigned node_occupied_lane(const struct node *node, unsigned lane) {
    while (lane < LANES && !(node->flits && lane % MAX_PORT_VCS < node->noc->port_vcs && front_flit(node, lane)->ready))
        lane++;
    return lane;
}

static bool busy(const struct component *component) {
    const struct node *node = (const struct node *)component;
    bool holds = node->state.arriving.first || node->state.refused || node->state.owed;
    holds |= component_now(component) < node->state.posted_before;
    for (unsigned vnet = 0; vnet < VNETS; vnet++)
        holds |= node->state.queues[vnet].count != 0;
    return holds || node_occupied_lane(node, 0) < LANES;
}

static void dump(const struct component *component, FILE *stream) {
    static const char *const vnets[] = {"requests", "snoops", "responses", "shared caches' requests"};
    const struct node *node = (const struct node *)component;
    for (unsigned vnet = 0; vnet < VNETS; vnet++)
        if (node->state.queues[vnet].count)
            fprintf(stream, "  %" PRIu32 " %s to send\n", node->state.queues[vnet].count, vnets[vnet]);
    for (unsigned number = 0; (number = node_occupied_lane(node, number)) < LANES; number++) {
        const struct lane *lane = &node->router.lanes[number];
        unsigned port = number / MAX_PORT_VCS, vc = number % MAX_PORT_VCS;
        fprintf(stream, "  %s input, channel %u (%s): a flit for endpoint %u waits for %s\n", direction_names[port], vc,
                vnets[node->noc->vc_vnet[vc]], front_flit(node, number)->destination,
                lane->need == NEEDS_SWITCH ? direction_names[lane->output / MAX_PORT_VCS] : "a channel");
    }
    for (size_t i = 0; i < node->endpoint_count; i++)
        for (unsigned channel = 0; channel < CHANNEL_COUNT; channel++)
            if (node->endpoints[i]->state.refused[channel].first)
                fprintf(stream, "  %s at endpoint %" PRIu32 " refuses %s\n", node->endpoints[i]->port.peer->owner->name,
                        node->endpoints[i]->port.index, vnets[channel]);
}

static void destroy(struct component *component) {
    free(((struct node *)component)->endpoints);
}

static struct node *create_node(const struct placement *placement) {
    static const struct component_ops ops = {.fire = fire,
                                             .settle = settle,
                                             .busy = busy,
                                             .dump = dump,
                                             .checkpoint = node_checkpoint,
                                             .restored = node_restored,
                                             .destroy = destroy};
    struct node *node = component_create(placement, &ops, sizeof *node);
    node->number = placement->instance;
    component_keep(&node->component, &node->state, sizeof node->state);
    component_add_stats(&node->component, "noc", &noc_stat_table, &node->stats);
    return node;
}

static void add_router(struct node *node) {
    const struct noc *noc = node->noc;
    unsigned width = noc->config.width;
    node->neighbours[EAST] = node->x + 1U < width ? noc->nodes[node->number + 1] : NULL;
    node->neighbours[WEST] = node->x ? noc->nodes[node->number - 1] : NULL;
    node->neighbours[SOUTH] = node->y + 1U < noc->config.height ? noc->nodes[node->number + width] : NULL;
    node->neighbours[NORTH] = node->y ? noc->nodes[node->number - width] : NULL;
    node->neighbours[LOCAL] = node;
    for (unsigned port = 0; port < DIRECTIONS; port++)
        if (node->neighbours[port] && node->neighbours[port]->driver == node->driver)
            node->near |= 1U << port;
    node->flits = component_state(&node->component, slot_count(noc), sizeof *node->flits);
    node->credits = component_state(&node->component, slot_count(noc), sizeof *node->credits);
    component_keep(&node->component, &node->router, sizeof node->router);
    component_add_stats(&node->component, "noc.link", &noc_link_stat_table, &node->link_stats);
}

static void configure(struct noc *noc, const struct noc_config *config) {
    noc->config = *config;
    noc->injection_delay = config->link_latency;
    noc->vc_delay = config->router_latency > 1;
    noc->hop_delay = config->router_latency - noc->vc_delay + config->link_latency;
    noc->credit_delay = config->credit_latency + config->link_latency;
    noc->port_vcs = VNETS * config->vcs;
    noc->vc_flits = config->vc_flits;
    for (unsigned vc = 0; vc < noc->port_vcs; vc++) {
        noc->vc_vnet[vc] = vc / config->vcs;
        noc->vnet_vcs[noc->vc_vnet[vc]] |= 1U << vc;
    }
    for (unsigned lane = 0; lane < LANES; lane++)
        noc->first_slots[lane] = (lane / MAX_PORT_VCS * noc->port_vcs + lane % MAX_PORT_VCS) * noc->vc_flits;
    /* With a buffer shorter than the credit loop, even a lone packet stalls. */
    noc->allows_flights =
        config->topology == NOC_MESH && noc->vc_flits >= noc->hop_delay + noc->vc_delay + noc->credit_delay;
}

struct noc *noc_create(struct simulation *simulation, const struct noc_config *config, const unsigned *partitions) {
    struct placement placement = {.simulation = simulation, .name = "noc", .frequency = config->frequency};
    struct driver *drivers[MAX_PARTITIONS] = {0};
    struct noc *noc = NULL;
    unsigned count = noc_node_count(config);
    assert(count && count <= NOC_MAX_NODES);
    for (unsigned number = 0; number < count; number++) {
        placement.instance = (int)number;
        placement.partition = partitions ? partitions[number] : 0;
        struct node *node = create_node(&placement);
        if (!noc) {
            noc = component_allocate(&node->component, 1, sizeof *noc);
            configure(noc, config);
        }
        if (!drivers[placement.partition])
            drivers[placement.partition] = driver_create(&placement, noc);
        noc->nodes[number] = node;
        node->noc = noc;
        node->driver = drivers[placement.partition];
        node->x = number % config->width;
        node->y = number / config->width;
        noc->allows_flights &= node->driver == noc->nodes[0]->driver;
    }
    for (unsigned number = 0; number < count && config->topology == NOC_MESH; number++)
        add_router(noc->nodes[number]);
    return noc;
}

unsigned noc_attach(struct noc *noc, unsigned node_number, struct port *port) {
    assert(node_number < noc_node_count(&noc->config) && noc->endpoint_count < NOC_MAX_ENDPOINTS);
    struct node *node = noc->nodes[node_number];
    unsigned number = noc->endpoint_count++;
    struct endpoint *endpoint = component_allocate(&node->component, 1, sizeof *endpoint);
    endpoint->node = node;
    port_init(&endpoint->port, &node->component, &endpoint_ops, number);
    port_connect(&endpoint->port, port);
    component_keep(&node->component, &endpoint->state, sizeof endpoint->state);
    APPEND(node->endpoints, node->endpoint_count, node->endpoint_capacity) = endpoint;
    noc->endpoints[number] = endpoint;
    noc->places[number] = (struct place){.node = node_number, .x = node->x, .y = node->y};
    return number;
}

struct component *noc_component(struct noc *noc, unsigned node) {
    return &noc->nodes[node]->component;
}

tick_t noc_least_latency(const struct noc *noc) {
    return min_u64(noc->hop_delay, noc->credit_delay) * noc->nodes[0]->component.period;
}
