/* Where models meet the network: send queues, deliveries, refusals and retries. */
#include "kernel/probe.h"
#include "noc/node.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>

static uint64_t cycle_after_now(const struct node *node) {
    return component_now(&node->component) / node->component.period + 1;
}

static unsigned packet_vnet(const struct packet *packet) {
    enum channel channel = packet_channel(packet);
    return channel == CHANNEL_REQUEST && packet->flags & PACKET_FROM_SHARED ? VNET_FROM_SHARED : channel;
}

static inline uint32_t pack(struct node *node, const struct packet *packet, uint64_t created) {
    uint32_t index = parcel_take(node->driver), flit_bytes = node->noc->config.flit;
    struct parcel *parcel = &node->driver->parcels[index];
    parcel->packet = *packet;
    parcel->created = created;
    parcel->due = created + 1;
    parcel->flits = 1 + (packet->data_bytes + flit_bytes - 1) / flit_bytes;
    parcel->vnet = packet_vnet(packet);
    parcel->ghost = false;
    return index;
}

uint32_t node_unpack(struct node *node, const struct packet *packet, uint32_t created) {
    uint64_t cycle = component_cycle(&node->component);
    return pack(node, packet, cycle - (uint32_t)(cycle - created));
}

static bool has_room(const struct node *node, const struct send_queue *queue) {
    return queue->count + (queue->freed_at == component_now(&node->component) ? queue->freed : 0) <
           node->noc->config.send_queue;
}

void node_free_room(struct node *node, unsigned vnet, uint64_t cycle) {
    struct send_queue *queue = &node->state.queues[vnet];
    queue->count--;
    tick_t now = cycle * node->component.period;
    queue->freed = queue->freed_at == now ? queue->freed + 1 : 1;
    queue->freed_at = now;
    if (queue->owed)
        node_wake_to_talk(node, cycle + 1, cycle);
}

static void refuse(struct endpoint *endpoint, unsigned vnet) {
    struct node *node = endpoint->node;
    struct send_queue *queue = &node->state.queues[vnet];
    node->stats.send_refusals++;
    if (!(endpoint->state.owed & 1U << vnet)) {
        endpoint->state.owed |= 1U << vnet;
        queue->owed++;
        node->state.owed++;
    }
    if (queue->count < node->noc->config.send_queue)
        node_wake(node, &node->driver->talks, cycle_after_now(node));
}

static bool receive(struct port *port, const struct packet *packet) {
    struct endpoint *endpoint = CONTAINER_OF(port, struct endpoint, port);
    struct node *node = endpoint->node;
    struct driver *driver = node->driver;
    assert(packet->destination < node->noc->endpoint_count);
    uint32_t index = pack(node, packet, component_cycle(&node->component));
    driver->parcels[index].packet.source = port->index;
    if (node->noc->allows_flights && flight_start(node, index))
        return true;
    flights_land(driver);
    unsigned vnet = driver->parcels[index].vnet;
    if (!has_room(node, &node->state.queues[vnet])) {
        parcel_release(driver, index);
        refuse(endpoint, vnet);
        return false;
    }
    if (node->noc->config.topology == NOC_MESH) {
        injection_add(node, index);
        node_wake_to_inject(node, driver->parcels[index].due);
    } else {
        crossbar_send(node, index);
    }
    return true;
}

static void offer_room(struct node *node, unsigned vnet) {
    struct send_queue *queue = &node->state.queues[vnet];
    for (size_t tried = 0; tried < node->endpoint_count && queue->owed && has_room(node, queue); tried++) {
        struct endpoint *endpoint = node->endpoints[queue->next_retry];
        queue->next_retry = (queue->next_retry + 1) % node->endpoint_count;
        if (endpoint->state.owed & 1U << vnet) {
            endpoint->state.owed &= ~(1U << vnet);
            queue->owed--;
            node->state.owed--;
            port_offer_retry(&endpoint->port, vnet_channel(vnet));
        }
    }
}

static void retry(struct port *port, enum channel channel) {
    struct endpoint *endpoint = CONTAINER_OF(port, struct endpoint, port);
    struct node *node = endpoint->node;
    endpoint->state.resume[channel] = cycle_after_now(node);
    node_wake(node, &node->driver->talks, endpoint->state.resume[channel]);
}

static void functional(struct port *port, struct packet *packet) {
    const struct noc *noc = CONTAINER_OF(port, struct endpoint, port)->node->noc;
    assert(packet->destination < noc->endpoint_count);
    struct port *receiver = noc->endpoints[packet->destination]->port.peer;
    packet->source = port->index;
    receiver->ops->functional(receiver, packet);
}

const struct port_ops endpoint_ops = {.receive = receive, .retry = retry, .functional = functional};

void node_expect(struct node *node, uint32_t parcel, uint64_t due, uint64_t now) {
    node->driver->parcels[parcel].due = due;
    parcel_list_append(node->driver, &node->state.arriving, parcel);
    node_wake_to_talk(node, due, now);
}

static void count_arrival(struct node *node, const struct parcel *parcel, uint64_t cycle) {
    struct component *component = &node->component;
    struct place from = node->noc->places[parcel->packet.source];
    node->stats.packets++;
    node->stats.flits += parcel->flits;
    node->stats.total_latency_cycles += cycle - parcel->created;
    if (node->noc->config.topology == NOC_MESH)
        node->stats.total_hops += abs(from.x - node->x) + abs(from.y - node->y);
    PROBE(component, spent, component, &parcel->packet, "network", from.node, parcel->created * component->period,
          cycle * component->period);
    DEBUG_LOG(component, DEBUG_NOC,
              "%" PRIu32 "-flit packet for 0x%" PRIx64 " arrives from node %u after %" PRIu64 " cycles", parcel->flits,
              parcel->packet.address, from.node, cycle - parcel->created);
}

/* The caller releases the parcel if it is accepted. */
static bool hand_over(struct endpoint *endpoint, uint32_t index, uint64_t cycle) {
    struct node *node = endpoint->node;
    struct packet packet = node->driver->parcels[index].packet; /* the receiver may send, which moves the pool */
    if (!port_send(&endpoint->port, &packet))
        return false;
    node->component.progress++;
    if (node->noc->config.topology == NOC_CROSSBAR)
        crossbar_delivered(node, &node->driver->parcels[index], cycle);
    return true;
}

static void deliver(struct node *node, uint32_t index, uint64_t cycle) {
    struct driver *driver = node->driver;
    const struct parcel *parcel = &driver->parcels[index];
    struct endpoint *endpoint = node->noc->endpoints[parcel->packet.destination];
    struct parcel_list *refused = &endpoint->state.refused[vnet_channel(parcel->vnet)];
    count_arrival(node, parcel, cycle);
    if (LIKELY(!refused->first && hand_over(endpoint, index, cycle))) {
        parcel_release(driver, index);
        return;
    }
    flights_land(driver);
    parcel_list_append(driver, refused, index);
    node->state.refused++;
    node->stats.receive_waits++;
}

static void deliver_refused(struct endpoint *endpoint, enum channel channel, uint64_t cycle) {
    struct node *node = endpoint->node;
    struct parcel_list *refused = &endpoint->state.refused[channel];
    if (!refused->first || port_is_blocked(&endpoint->port, channel) || cycle < endpoint->state.resume[channel])
        return;
    while (refused->first && hand_over(endpoint, refused->first, cycle)) {
        parcel_release(node->driver, parcel_list_pop(node->driver, refused));
        node->state.refused--;
    }
    if (!refused->first && node->awaited_ports & 1U << LOCAL)
        mesh_wake_heads(node, cycle);
}

void node_talk(struct node *node, uint64_t cycle) {
    struct driver *driver = node->driver;
    struct node_state *state = &node->state;
    for (size_t i = 0; UNLIKELY(state->refused) && i < node->endpoint_count; i++)
        for (int channel = CHANNEL_COUNT; channel--;)
            deliver_refused(node->endpoints[i], channel, cycle);
    while (state->arriving.first && driver->parcels[state->arriving.first].due <= cycle)
        deliver(node, parcel_list_pop(driver, &state->arriving), cycle);
    if (state->arriving.first)
        node_wake_to_talk(node, driver->parcels[state->arriving.first].due, cycle);
    for (unsigned vnet = 0; UNLIKELY(state->owed) && vnet < VNETS; vnet++)
        offer_room(node, vnet);
}
