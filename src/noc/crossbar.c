/* One switch with a port for each node. Packets queue, first come first served, at their input and at their output.
 * A packet holds its place in the send queue until its receiver has accepted it and a credit has come back. */
#include "noc/node.h"

enum { HEAD_ARRIVES, CREDIT_RETURNS };

static struct component *node_at(const struct noc *noc, unsigned endpoint) {
    return &noc->nodes[noc->places[endpoint].node]->component;
}

void crossbar_send(struct node *node, uint32_t index) {
    const struct noc *noc = node->noc;
    const struct parcel *parcel = &node->driver->parcels[index];
    uint64_t start = max_u64(parcel->due, node->state.input_free);
    uint64_t arrival = start + noc->injection_delay + noc->vc_delay + noc->hop_delay;
    node->state.input_free = start + parcel->flits;
    node->state.queues[parcel->vnet].count++;
    message_post(&node->component, node_at(noc, parcel->packet.destination), arrival * node->component.period,
                 HEAD_ARRIVES, (uint32_t)parcel->created, &parcel->packet);
    parcel_release(node->driver, index);
}

void crossbar_delivered(struct node *node, const struct parcel *parcel, uint64_t cycle) {
    message_post(&node->component, node_at(node->noc, parcel->packet.source),
                 (cycle + node->noc->credit_delay) * node->component.period, CREDIT_RETURNS, parcel->vnet, NULL);
}

void crossbar_fire(struct node *node, const struct event *event) {
    uint64_t cycle = component_cycle(&node->component);
    if (event->kind == CREDIT_RETURNS) {
        node_free_room(node, event->payload, cycle);
        return;
    }
    uint32_t index = node_unpack(node, message_packet(event), event->payload);
    node->state.output_free = max_u64(cycle, node->state.output_free) + node->driver->parcels[index].flits;
    node_expect(node, index, node->state.output_free - 1, cycle);
}
