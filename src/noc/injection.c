/* From a node's send queues into its router: one flit a cycle, with the virtual networks taking turns. */
#include "noc/links.h"

void injection_add(struct node *node, uint32_t parcel) {
    unsigned vnet = node->driver->parcels[parcel].vnet;
    parcel_list_append(node->driver, &node->state.queues[vnet].parcels, parcel);
    node->state.queues[vnet].count++;
    node->state.sending |= 1U << vnet;
}

/* If not, arranges to be woken when there is one. */
static bool has_credit(struct node *node, unsigned vc, uint64_t cycle) {
    uint64_t *credit = next_credit(node, lane_number(LOCAL, vc));
    if (LIKELY(*credit <= cycle))
        return true;
    if (*credit >= SLOT_TAKEN)
        *credit = SLOT_AWAITED;
    else
        node_wake_to_inject(node, *credit);
    return false;
}

/* A new packet takes the next channel that has room. */
static bool find_channel(struct node *node, unsigned vnet, uint64_t cycle) {
    struct send_queue *queue = &node->state.queues[vnet];
    if (queue->flits_sent)
        return has_credit(node, queue->vc, cycle);
    for (uint32_t vcs = node->noc->vnet_vcs[vnet]; vcs;) {
        unsigned vc = round_robin(vcs, queue->vc + 1);
        if (has_credit(node, vc, cycle)) {
            queue->vc = vc;
            return true;
        }
        vcs &= ~(1U << vc);
    }
    return false;
}

static bool inject_from(struct node *node, unsigned vnet, uint64_t cycle) {
    struct send_queue *queue = &node->state.queues[vnet];
    const struct parcel *parcel = &node->driver->parcels[queue->parcels.first];
    if (parcel->due > cycle || !find_channel(node, vnet, cycle))
        return false;
    uint32_t tail = 0;
    if (++queue->flits_sent == parcel->flits) {
        tail = parcel_list_pop(node->driver, &queue->parcels);
        queue->flits_sent = 0;
        node->state.sending &= ~((uint32_t)!queue->parcels.first << vnet);
        node_free_room(node, vnet, cycle);
    }
    send_flit(node, lane_number(LOCAL, queue->vc), make_flit(node->noc, parcel->packet.destination, tail),
              cycle + node->noc->injection_delay);
    return true;
}

void injection_step(struct node *node, uint64_t cycle) {
    for (uint32_t vnets = node->state.sending; vnets;) {
        unsigned vnet = round_robin(vnets, node->router.vnet_pointer);
        if (inject_from(node, vnet, cycle)) {
            node->router.vnet_pointer = vnet + 1;
            if (node->state.sending)
                node_wake_to_inject(node, cycle + 1);
            return;
        }
        vnets &= ~(1U << vnet);
    }
}
