/* A mesh's links. A flit or a credit is written straight into its slot at the neighbour, stamped with the cycle of its
 * arrival; only a neighbour in another partition gets a message. */
#pragma once

#include "noc/node.h"

/* In place of a credit's cycle: it is not yet on its way, and something may sleep until it is. */
#define SLOT_TAKEN (UINT64_MAX - 1)
#define SLOT_AWAITED UINT64_MAX

void link_post_flit(struct node *node, unsigned output, unsigned slot, struct flit flit, uint64_t arrival);
void link_post_credit(struct node *node, unsigned input, unsigned slot, uint64_t arrival);
/* Wakes whatever sleeps until this output has a credit. */
void link_wake_sender(struct node *node, unsigned output, uint64_t cycle);

static inline unsigned next_slot(const struct noc *noc, unsigned slot) {
    return slot + 1 == noc->vc_flits ? 0 : slot + 1;
}

static inline struct flit *front_flit(const struct node *node, unsigned lane) {
    return &node->flits[slot_index(node->noc, lane, node->router.lanes[lane].front)];
}

/* That of the slot which the output's next flit fills. */
static inline uint64_t *next_credit(const struct node *node, unsigned output) {
    return &node->credits[slot_index(node->noc, output, node->router.lanes[output].back)];
}

static inline struct flit make_flit(const struct noc *noc, unsigned destination, uint32_t parcel) {
    struct place place = noc->places[destination];
    return (struct flit){.parcel = parcel, .destination = destination, .x = place.x, .y = place.y};
}

static inline void accept_flit(struct node *node, unsigned input, unsigned slot, struct flit flit, uint64_t arrival) {
    const struct lane *lane = &node->router.lanes[input];
    flit.ready = arrival;
    node->flits[slot_index(node->noc, input, slot)] = flit;
    agenda_add_if(&node->driver->agenda, slot == lane->front, lane->need, (struct turn){node, input, 0}, arrival);
}

static inline void accept_credit(struct node *node, unsigned output, unsigned slot, uint64_t arrival) {
    uint64_t *credit = &node->credits[slot_index(node->noc, output, slot)];
    if (UNLIKELY(*credit == SLOT_AWAITED))
        link_wake_sender(node, output, arrival);
    *credit = arrival;
}

static ALWAYS_INLINE void send_flit(struct node *node, unsigned output, struct flit flit, uint64_t arrival) {
    unsigned slot = node->router.lanes[output].back;
    *next_credit(node, output) = SLOT_TAKEN;
    node->router.lanes[output].back = next_slot(node->noc, slot);
    if (LIKELY(node->near & 1U << output / MAX_PORT_VCS))
        accept_flit(node->neighbours[output / MAX_PORT_VCS], far_lane(output), slot, flit, arrival);
    else
        link_post_flit(node, output, slot, flit, arrival);
}

static inline void send_credit(struct node *node, unsigned input, unsigned slot, uint64_t arrival) {
    if (LIKELY(node->near & 1U << input / MAX_PORT_VCS))
        accept_credit(node->neighbours[input / MAX_PORT_VCS], far_lane(input), slot, arrival);
    else
        link_post_credit(node, input, slot, arrival);
}
