/* A cycle of all of a queue's input-queued wormhole routers. Both allocators are separable, input first, with one
 * iteration. Each stage is one pass over the lanes that have their turn, whatever their router: the bidders leave their
 * claims at an arbiter, and the next pass finds the winners, which clear them. The host mispredicts a fifth as many
 * branches as in a loop over each router's ports and channels. */
#include "noc/links.h"

enum { TOP_CLAIM = 256 };

static inline void stake(uint16_t *arbiter, struct turn *turn, unsigned distance) {
    turn->claim = TOP_CLAIM - distance;
    *arbiter = max_u64(*arbiter, turn->claim);
}

static inline bool wins(uint16_t *arbiter, const struct turn *turn) {
    if (UNLIKELY(*arbiter != turn->claim))
        return false;
    *arbiter = 0;
    return true;
}

static void put_head_to_sleep(struct node *node, unsigned input, enum direction port) {
    node->sleeping_heads[input / MAX_PORT_VCS] |= 1U << input % MAX_PORT_VCS;
    node->awaited_ports |= 1U << port;
}

void mesh_wake_heads(struct node *node, uint64_t cycle) {
    node->awaited_ports = 0;
    for (unsigned port = 0; port < DIRECTIONS; port++)
        for (uint32_t *vcs = &node->sleeping_heads[port]; *vcs; *vcs &= *vcs - 1)
            agenda_add(&node->driver->agenda, NEEDS_LANE,
                       (struct turn){node, lane_number(port, __builtin_ctz(*vcs)), 0}, cycle);
}

/* A packet for a receiver that is refusing stays in its buffer, which is what pushes back on the senders. */
static inline bool bid_for_lane(const struct noc *noc, struct turn *turn) {
    struct node *node = turn->node;
    struct router *router = &node->router;
    const struct flit *head = front_flit(node, turn->input);
    enum direction port = route(node->x, node->y, head->x, head->y);
    unsigned vnet = noc->vc_vnet[turn->input % MAX_PORT_VCS];
    uint32_t free = noc->vnet_vcs[vnet] & ~router->held[port];
    if (UNLIKELY(!free) || (UNLIKELY(node->state.refused) && port == LOCAL &&
                            noc->endpoints[head->destination]->state.refused[vnet_channel(vnet)].first)) {
        put_head_to_sleep(node, turn->input, port);
        return false;
    }
    unsigned output = router_choose_lane(router, turn->input, port, free);
    router->lanes[turn->input].output = output;
    stake(&router->lanes[output].claim, turn, (turn->input - router->lanes[output].grant_pointer) % TOP_CLAIM);
    return true;
}

static inline void allocate_lanes(struct driver *driver, struct turn_list heads, uint64_t cycle) {
    struct turn *end = heads.first;
    for (const struct turn *turn = heads.first; turn != heads.end; turn++) {
        *end = *turn;
        end += bid_for_lane(driver->noc, end);
    }
    for (const struct turn *turn = heads.first; turn != end; turn++) {
        struct router *router = &turn->node->router;
        unsigned output = router->lanes[turn->input].output;
        if (!wins(&router->lanes[output].claim, turn)) {
            agenda_add(&driver->agenda, NEEDS_LANE, *turn, cycle + 1);
            continue;
        }
        router->held[output / MAX_PORT_VCS] |= 1U << output % MAX_PORT_VCS;
        router->lanes[turn->input].need = NEEDS_SWITCH;
        router_note_lane_grant(router, turn->input, output);
        agenda_add(&driver->agenda, NEEDS_SWITCH, *turn, cycle + driver->noc->vc_delay);
    }
}

/* An input port takes turns among outputs, and then among its channels that want the same one. */
static inline bool bid_at_input(struct agenda *agenda, struct turn *turn, uint64_t cycle) {
    struct router *router = &turn->node->router;
    unsigned port = turn->input / MAX_PORT_VCS, output = router->lanes[turn->input].output;
    uint64_t *credit = next_credit(turn->node, output);
    if (UNLIKELY(*credit > cycle) && output / MAX_PORT_VCS != LOCAL) {
        if (*credit == SLOT_TAKEN)
            *credit = SLOT_AWAITED;
        else
            agenda_add(agenda, NEEDS_SWITCH, *turn, *credit);
        return false;
    }
    stake(&router->input_claims[port], turn,
          lane_number((output / MAX_PORT_VCS - router->output_pointer[port]) % 8,
                      (turn->input - router->vc_pointer[port]) % MAX_PORT_VCS));
    return true;
}

static inline bool bid_at_output(struct agenda *agenda, struct turn *turn, uint64_t cycle) {
    struct router *router = &turn->node->router;
    unsigned port = turn->input / MAX_PORT_VCS, output_port = router->lanes[turn->input].output / MAX_PORT_VCS;
    if (!wins(&router->input_claims[port], turn)) {
        agenda_add(agenda, NEEDS_SWITCH, *turn, cycle + 1);
        return false;
    }
    stake(&router->output_claims[output_port], turn, (port - router->input_pointer[output_port]) % 8);
    return true;
}

static void eject(struct node *node, uint32_t parcel, uint64_t cycle) {
    node->driver->quiet_from = max_u64(node->driver->quiet_from, cycle + node->noc->credit_delay);
    if (UNLIKELY(node->driver->parcels[parcel].ghost))
        parcel_release(node->driver, parcel);
    else
        node_expect(node, parcel, cycle + node->noc->hop_delay, cycle);
}

static inline void traverse(struct agenda *agenda, struct turn turn, uint64_t cycle) {
    struct node *node = turn.node;
    const struct noc *noc = node->noc;
    struct router *router = &node->router;
    struct lane *lane = &router->lanes[turn.input];
    unsigned output = lane->output, output_port = output / MAX_PORT_VCS, slot = lane->front;
    struct flit *front = front_flit(node, turn.input), flit = *front;
    front->ready = 0;
    lane->front = next_slot(noc, slot);
    lane->need = flit.parcel ? NEEDS_LANE : NEEDS_SWITCH;
    uint64_t next_ready = front_flit(node, turn.input)->ready;
    agenda_add_if(agenda, next_ready, lane->need, turn, max_u64(next_ready, cycle + 1));
    router->held[output_port] &= ~((uint32_t)(flit.parcel != 0) << output % MAX_PORT_VCS);
    router_note_switch_grant(router, turn.input, output_port);
    node->link_stats.flits[output_port]++;
    send_credit(node, turn.input, slot, cycle + noc->credit_delay);
    if (output_port != LOCAL)
        send_flit(node, output, flit, cycle + noc->hop_delay);
    else if (flit.parcel)
        eject(node, flit.parcel, cycle);
    if (UNLIKELY(node->awaited_ports & 1U << output_port) && flit.parcel)
        mesh_wake_heads(node, cycle + 1);
}

static inline void allocate_switch(struct agenda *agenda, struct turn_list movers, uint64_t cycle) {
    struct turn *bidders_end = movers.first, *end = movers.first;
    for (const struct turn *turn = movers.first; turn != movers.end; turn++) {
        *bidders_end = *turn;
        bidders_end += bid_at_input(agenda, bidders_end, cycle);
    }
    for (const struct turn *turn = movers.first; turn != bidders_end; turn++) {
        *end = *turn;
        end += bid_at_output(agenda, end, cycle);
    }
    for (const struct turn *turn = movers.first; turn != end; turn++) {
        struct router *router = &turn->node->router;
        if (wins(&router->output_claims[router->lanes[turn->input].output / MAX_PORT_VCS], turn))
            traverse(agenda, *turn, cycle);
        else
            agenda_add(agenda, NEEDS_SWITCH, *turn, cycle + 1);
    }
}

void mesh_step(struct driver *driver, uint64_t cycle) {
    struct turn_list *lists = driver->agenda.lists[cycle % ALARM_CYCLES];
    allocate_lanes(driver, lists[NEEDS_LANE], cycle);
    allocate_switch(&driver->agenda, lists[NEEDS_SWITCH], cycle);
    for (enum lane_need need = 0; need < NEEDS; need++)
        lists[need].end = lists[need].first;
    driver->agenda.cycles &= ~(UINT64_C(1) << cycle % ALARM_CYCLES);
}
