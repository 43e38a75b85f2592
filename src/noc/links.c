#include "noc/links.h"

/* A message's kind holds its type, the lane and the slot. */
enum { CREDIT, FLIT, TAIL, TYPE_BITS = 2, LANE_BITS = 8 };

static void post(struct node *node, unsigned type, unsigned lane, unsigned slot, uint64_t arrival, uint32_t payload,
                 const struct packet *packet) {
    message_post(&node->component, &node->neighbours[lane / MAX_PORT_VCS]->component, arrival * node->component.period,
                 (slot << LANE_BITS | far_lane(lane)) << TYPE_BITS | type, payload, packet);
}

void link_post_flit(struct node *node, unsigned output, unsigned slot, struct flit flit, uint64_t arrival) {
    node->state.posted_before = arrival * node->component.period + 1;
    if (!flit.parcel) {
        post(node, FLIT, output, slot, arrival, flit.destination, NULL);
        return;
    }
    const struct parcel *parcel = &node->driver->parcels[flit.parcel];
    post(node, TAIL, output, slot, arrival, (uint32_t)parcel->created, &parcel->packet);
    parcel_release(node->driver, flit.parcel);
}

void link_post_credit(struct node *node, unsigned input, unsigned slot, uint64_t arrival) {
    post(node, CREDIT, input, slot, arrival, 0, NULL);
}

void link_wake_sender(struct node *node, unsigned output, uint64_t cycle) {
    if (output / MAX_PORT_VCS == LOCAL)
        node_wake_to_inject(node, cycle);
    else
        agenda_add(&node->driver->agenda, NEEDS_SWITCH, (struct turn){node, router_holder(&node->router, output), 0},
                   cycle);
}

void link_fire(struct node *node, const struct event *event) {
    unsigned type = event->kind & low_mask(TYPE_BITS), lane = event->kind >> TYPE_BITS & low_mask(LANE_BITS);
    unsigned slot = event->kind >> (TYPE_BITS + LANE_BITS);
    uint64_t cycle = component_cycle(&node->component);
    const struct packet *packet = message_packet(event);
    if (type == CREDIT)
        accept_credit(node, lane, slot, cycle);
    else if (type == FLIT)
        accept_flit(node, lane, slot, make_flit(node->noc, event->payload, 0), cycle);
    else
        accept_flit(node, lane, slot,
                    make_flit(node->noc, packet->destination, node_unpack(node, packet, event->payload)), cycle);
    if (agenda_has(&node->driver->agenda, cycle))
        driver_step_by(node->driver, cycle);
}
