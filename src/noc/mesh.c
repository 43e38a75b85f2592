/* A cycle of an input-queued wormhole router. Both allocators are separable, input first, with one iteration.
 * A flit or a credit is written straight into its slot at the neighbour, stamped with the cycle of its arrival; only a
 * neighbour in another partition gets a message. A router that can do nothing sleeps until one of them arrives. */
#include "noc/node.h"

#include <string.h>

static const uint64_t SLOT_TAKEN = UINT64_MAX;

/* A message's kind holds its type, the lane and the slot. */
enum { CREDIT, FLIT, TAIL, TYPE_BITS = 2, LANE_BITS = 8 };

/* What is ready in one cycle. */
struct bids {
    unsigned ready; /* front flits that may act and have not yet left */
    bool changed;   /* something was granted, so the rest may fare better in the next cycle */
    unsigned head_count;
    struct {
        uint8_t input, output;
    } heads[LANES];
    uint32_t switch_ports;
    uint32_t switch_vcs[DIRECTIONS];
};

static inline uint8_t next_slot(const struct noc *noc, unsigned slot) {
    return slot + 1 == noc->vc_flits ? 0 : slot + 1;
}

static inline struct flit *front_flit(const struct node *node, unsigned lane) {
    return &node->flits[slot_index(node->noc, lane, node->router.lanes[lane].front)];
}

static inline struct flit make_flit(const struct noc *noc, unsigned destination, uint32_t parcel) {
    struct place place = noc->places[destination];
    return (struct flit){.parcel = parcel, .destination = destination, .x = place.x, .y = place.y};
}

static inline void accept_flit(struct node *node, unsigned lane, unsigned slot, struct flit flit, uint64_t arrival) {
    flit.ready = arrival;
    node->flits[slot_index(node->noc, lane, slot)] = flit;
    node->router.occupied[lane / MAX_PORT_VCS] |= 1U << lane % MAX_PORT_VCS;
    node->router.occupied_ports |= 1U << lane / MAX_PORT_VCS;
    node_wake_router(node, arrival);
}

static inline void accept_credit(struct node *node, unsigned lane, unsigned slot, uint64_t arrival) {
    node->credits[slot_index(node->noc, lane, slot)] = arrival;
    if (node->router.starved)
        node_wake_router(node, arrival);
}

void mesh_fire(struct node *node, const struct event *event) {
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
}

static uint16_t message_kind(unsigned type, unsigned lane, unsigned slot) {
    return (slot << LANE_BITS | lane) << TYPE_BITS | type;
}

static void post_flit(struct node *node, struct node *to, unsigned lane, unsigned slot, struct flit flit,
                      uint64_t arrival) {
    tick_t when = arrival * node->component.period;
    node->state.posted_before = when + 1;
    if (!flit.parcel) {
        message_post(&node->component, &to->component, when, message_kind(FLIT, lane, slot), flit.destination, NULL);
        return;
    }
    const struct parcel *parcel = &node->driver->parcels[flit.parcel];
    message_post(&node->component, &to->component, when, message_kind(TAIL, lane, slot), (uint32_t)parcel->created,
                 &parcel->packet);
    parcel_release(node->driver, flit.parcel);
}

/* The lane at the other end of the link. */
static inline unsigned far_lane(unsigned lane) {
    return lane_number(opposite(lane / MAX_PORT_VCS), lane % MAX_PORT_VCS);
}

static ALWAYS_INLINE void send_flit(struct node *node, unsigned output, struct flit flit, uint64_t arrival) {
    struct node *to = node->neighbours[output / MAX_PORT_VCS];
    unsigned slot = node->router.lanes[output].back;
    node->router.lanes[output].back = next_slot(node->noc, slot);
    node->credits[slot_index(node->noc, output, slot)] = SLOT_TAKEN;
    if (LIKELY(node->near & 1U << output / MAX_PORT_VCS))
        accept_flit(to, far_lane(output), slot, flit, arrival);
    else
        post_flit(node, to, far_lane(output), slot, flit, arrival);
}

static inline void send_credit(struct node *node, unsigned input, unsigned slot, uint64_t arrival) {
    struct node *to = node->neighbours[input / MAX_PORT_VCS];
    if (LIKELY(node->near & 1U << input / MAX_PORT_VCS))
        accept_credit(to, far_lane(input), slot, arrival);
    else
        message_post(&node->component, &to->component, arrival * node->component.period,
                     message_kind(CREDIT, far_lane(input), slot), 0, NULL);
}

/* If not, arranges to be woken when there is one. */
static inline bool has_credit(struct node *node, unsigned output, uint64_t cycle) {
    uint64_t free_from = node->credits[slot_index(node->noc, output, node->router.lanes[output].back)];
    if (LIKELY(free_from <= cycle))
        return true;
    if (free_from == SLOT_TAKEN)
        node->router.starved = true;
    else
        node_wake_router(node, free_from);
    return false;
}

void mesh_send(struct node *node, uint32_t parcel) {
    unsigned vnet = node->driver->parcels[parcel].vnet;
    parcel_list_append(node->driver, &node->state.queues[vnet].parcels, parcel);
    node->state.queues[vnet].count++;
    node->state.sending |= 1U << vnet;
}

/* A new packet takes the next channel that has room. */
static bool find_injection_vc(struct node *node, unsigned vnet, uint64_t cycle) {
    struct send_queue *queue = &node->state.queues[vnet];
    if (queue->flits_sent)
        return has_credit(node, lane_number(LOCAL, queue->vc), cycle);
    for (uint32_t vcs = node->noc->vnet_vcs[vnet]; vcs;) {
        unsigned vc = round_robin(vcs, queue->vc + 1);
        if (has_credit(node, lane_number(LOCAL, vc), cycle)) {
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
    if (parcel->due > cycle || !find_injection_vc(node, vnet, cycle))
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

/* One flit a cycle, with the virtual networks taking turns. */
static void inject(struct node *node, uint64_t cycle) {
    for (uint32_t vnets = node->state.sending; vnets;) {
        unsigned vnet = round_robin(vnets, node->router.vnet_pointer);
        if (inject_from(node, vnet, cycle)) {
            node->router.vnet_pointer = vnet + 1;
            if (node->state.sending)
                node_wake_router(node, cycle + 1);
            return;
        }
        vnets &= ~(1U << vnet);
    }
}

static inline void bid_for_switch(struct node *node, struct bids *bids, unsigned input, uint64_t cycle) {
    unsigned output = node->router.lanes[input].output;
    if (output / MAX_PORT_VCS != LOCAL && !has_credit(node, output, cycle))
        return;
    bids->switch_ports |= 1U << input / MAX_PORT_VCS;
    bids->switch_vcs[input / MAX_PORT_VCS] |= 1U << input % MAX_PORT_VCS;
}

/* A packet for a receiver that is refusing stays in its buffer, which is what pushes back on the senders. */
static inline void bid_for_lane(struct node *node, struct bids *bids, unsigned input, const struct flit *head) {
    const struct noc *noc = node->noc;
    enum direction port = route(node->x, node->y, head->x, head->y);
    unsigned vnet = noc->vc_vnet[input % MAX_PORT_VCS];
    uint32_t free = noc->vnet_vcs[vnet] & ~node->router.held[port];
    if (!free || (UNLIKELY(node->state.refused) && port == LOCAL &&
                  noc->endpoints[head->destination]->state.refused[vnet_channel(vnet)].first))
        return;
    bids->heads[bids->head_count].input = input;
    bids->heads[bids->head_count++].output = router_choose_lane(&node->router, input, port, free);
}

static inline void collect_bids(struct node *node, struct bids *bids, uint64_t cycle) {
    struct router *router = &node->router;
    for (uint32_t ports = router->occupied_ports; ports; ports &= ports - 1) {
        unsigned port = __builtin_ctz(ports);
        for (uint32_t vcs = router->occupied[port]; vcs; vcs &= vcs - 1) {
            unsigned input = lane_number(port, __builtin_ctz(vcs));
            const struct flit *flit = front_flit(node, input);
            if (flit->ready - 1 >= cycle) /* empty, or still on the link */
                continue;
            bids->ready++;
            if (router->lanes[input].holds)
                bid_for_switch(node, bids, input, cycle);
            else
                bid_for_lane(node, bids, input, flit);
        }
    }
}

static inline bool wins_lane(const struct router *router, const struct bids *bids, unsigned input, unsigned output) {
    uint8_t pointer = router->lanes[output].grant_pointer;
    for (unsigned i = 0; i < bids->head_count; i++)
        if (bids->heads[i].output == output && (uint8_t)(bids->heads[i].input - pointer) < (uint8_t)(input - pointer))
            return false;
    return !(router->held[output / MAX_PORT_VCS] & 1U << output % MAX_PORT_VCS);
}

static inline void allocate_lanes(struct node *node, struct bids *bids, uint64_t cycle) {
    struct router *router = &node->router;
    for (unsigned i = 0; i < bids->head_count; i++) {
        unsigned input = bids->heads[i].input, output = bids->heads[i].output;
        if (bids->head_count > 1 && !wins_lane(router, bids, input, output))
            continue;
        router->held[output / MAX_PORT_VCS] |= 1U << output % MAX_PORT_VCS;
        router->lanes[input].holds = true;
        router->lanes[input].output = output;
        router_note_lane_grant(router, input, output);
        bids->changed = true;
        if (!node->noc->vc_delay)
            bid_for_switch(node, bids, input, cycle);
    }
}

static void eject(struct node *node, uint32_t parcel, uint64_t cycle) {
    node->driver->quiet_from = max_u64(node->driver->quiet_from, cycle + node->noc->credit_delay);
    if (UNLIKELY(node->driver->parcels[parcel].ghost))
        parcel_release(node->driver, parcel);
    else
        node_expect(node, parcel, cycle + node->noc->hop_delay, cycle);
}

/* Returns whether the flit behind it is ready too. */
static inline bool traverse(struct node *node, unsigned input, uint64_t cycle) {
    const struct noc *noc = node->noc;
    struct router *router = &node->router;
    struct lane *lane = &router->lanes[input];
    unsigned port = input / MAX_PORT_VCS, output = lane->output, output_port = output / MAX_PORT_VCS;
    struct flit *front = front_flit(node, input), flit = *front;
    front->ready = 0;
    send_credit(node, input, lane->front, cycle + noc->credit_delay);
    lane->front = next_slot(noc, lane->front);
    lane->holds = !flit.parcel;
    router->held[output_port] &= ~((uint32_t)(flit.parcel != 0) << output % MAX_PORT_VCS);
    router_note_switch_grant(router, input, output_port);
    node->link_stats.flits[output_port]++;
    if (output_port != LOCAL)
        send_flit(node, output, flit, cycle + noc->hop_delay);
    else if (flit.parcel)
        eject(node, flit.parcel, cycle);
    uint64_t next_ready = front_flit(node, input)->ready;
    router->occupied[port] &= ~((uint32_t)!next_ready << input % MAX_PORT_VCS);
    router->occupied_ports &= ~((uint32_t)!router->occupied[port] << port);
    return next_ready - 1 < cycle;
}

/* An input port takes turns among outputs, and then among its channels that want the same one. */
static inline unsigned choose_input_lane(const struct router *router, unsigned port, uint32_t vcs) {
    unsigned chosen = __builtin_ctz(vcs);
    if (LIKELY(!(vcs & (vcs - 1))))
        return lane_number(port, chosen);
    for (unsigned least = UINT32_MAX; vcs; vcs &= vcs - 1) {
        unsigned vc = __builtin_ctz(vcs), output_port = router->lanes[lane_number(port, vc)].output / MAX_PORT_VCS;
        unsigned distance = lane_number((output_port - router->output_pointer[port]) % 8,
                                        (vc - router->vc_pointer[port]) % MAX_PORT_VCS);
        chosen = distance < least ? vc : chosen;
        least = min_u64(least, distance);
    }
    return lane_number(port, chosen);
}

static inline void allocate_switch(struct node *node, struct bids *bids, uint64_t cycle) {
    const struct router *router = &node->router;
    uint8_t chosen[DIRECTIONS] = {0}, requests[DIRECTIONS] = {0};
    uint32_t outputs = 0;
    for (uint32_t ports = bids->switch_ports; ports; ports &= ports - 1) {
        unsigned port = __builtin_ctz(ports);
        chosen[port] = choose_input_lane(router, port, bids->switch_vcs[port]);
        unsigned output_port = router->lanes[chosen[port]].output / MAX_PORT_VCS;
        requests[output_port] |= 1U << port;
        outputs |= 1U << output_port;
    }
    bids->changed |= outputs != 0;
    for (; outputs; outputs &= outputs - 1) {
        unsigned output_port = __builtin_ctz(outputs);
        unsigned port = round_robin(requests[output_port], router->input_pointer[output_port]);
        bids->ready -= !traverse(node, chosen[port], cycle);
    }
}

void mesh_step(struct node *node, uint64_t cycle) {
    struct bids bids;
    bids.ready = bids.head_count = bids.switch_ports = 0;
    bids.changed = false;
    memset(bids.switch_vcs, 0, sizeof bids.switch_vcs);
    node->router.next_cycle = cycle + 1;
    node->router.starved = false;
    collect_bids(node, &bids, cycle);
    if (node->state.sending)
        inject(node, cycle);
    allocate_lanes(node, &bids, cycle);
    allocate_switch(node, &bids, cycle);
    if (bids.changed && bids.ready)
        node_wake_router(node, cycle + 1);
}
