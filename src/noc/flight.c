/* A short cut through a lightly loaded mesh that changes no result.
 *
 * While the routers are empty, a packet reserves each output on its path for the cycles it would use it. If every
 * reservation starts after the last one there has ended, the packet can meet no other, so it is a flight: it is booked
 * to arrive at its zero-load time, and no router is stepped. Flights retire in order, leaving the marks on arbiters and
 * counters that their flits would have. When a packet cannot fly, or a receiver refuses, or someone wants to look, the
 * flights land: they are replayed flit by flit up to now. */
#include "noc/node.h"

static struct flight *flight_at(struct driver *driver, unsigned position) {
    return &driver->flights[(driver->first_flight + position) % MAX_FLIGHTS];
}

static void leave_marks(const struct noc *noc, const struct flight *flight) {
    struct node *node = noc->nodes[flight->source];
    struct place to = noc->places[flight->destination];
    struct send_queue *queue = &node->state.queues[flight->vnet];
    uint32_t vcs = noc->vnet_vcs[flight->vnet];
    queue->vc = round_robin(vcs, queue->vc + 1);
    node->router.vnet_pointer = flight->vnet + 1;
    for (unsigned input = lane_number(LOCAL, queue->vc);;) {
        enum direction port = route(node->x, node->y, to.x, to.y);
        unsigned output = router_choose_lane(&node->router, input, port, vcs);
        router_note_lane_grant(&node->router, input, output);
        router_note_switch_grant(&node->router, input, port);
        node->link_stats.flits[port] += flight->flits;
        if (port == LOCAL)
            return;
        node = node->neighbours[port];
        input = far_lane(output);
    }
}

static void retire_before(struct driver *driver, uint64_t cycle) {
    for (; driver->flight_count && flight_at(driver, 0)->ejected < cycle; driver->flight_count--) {
        leave_marks(driver->noc, flight_at(driver, 0));
        driver->first_flight++;
    }
}

/* Returns the cycle in which the tail leaves the last router, or 0 if the path is not clear. A failure leaves
 * reservations behind, which can only keep other packets from flying. */
static uint64_t reserve_path(struct node *node, const struct parcel *parcel) {
    const struct noc *noc = node->noc;
    struct place to = noc->places[parcel->packet.destination];
    if (parcel->due <= node->input_reserved)
        return 0;
    node->input_reserved = parcel->due + parcel->flits;
    for (uint64_t head = parcel->due + noc->injection_delay;; head += noc->vc_delay + noc->hop_delay) {
        enum direction port = route(node->x, node->y, to.x, to.y);
        if (head <= node->output_reserved[port])
            return 0;
        node->output_reserved[port] = head + noc->vc_delay + parcel->flits - 1;
        if (port == LOCAL)
            return node->output_reserved[port];
        node = node->neighbours[port];
    }
}

bool flight_start(struct node *node, uint32_t index) {
    struct driver *driver = node->driver;
    const struct noc *noc = node->noc;
    const struct parcel *parcel = &driver->parcels[index];
    if (!driver->flying && (driver->live_parcels > 1 || parcel->created <= driver->quiet_from))
        return false;
    driver->flying = true;
    retire_before(driver, parcel->created);
    uint64_t ejected = driver->flight_count < MAX_FLIGHTS ? reserve_path(node, parcel) : 0;
    if (!ejected)
        return false;
    unsigned destination = parcel->packet.destination;
    *flight_at(driver, driver->flight_count++) = (struct flight){.injected = parcel->due,
                                                                 .ejected = ejected,
                                                                 .parcel = index,
                                                                 .flits = parcel->flits,
                                                                 .source = node->number,
                                                                 .destination = destination,
                                                                 .vnet = parcel->vnet};
    node_expect(noc->nodes[noc->places[destination].node], index, ejected + noc->hop_delay, parcel->created);
    return true;
}

static void cancel_arrivals_from(struct node *node, uint64_t due) {
    struct parcel *parcels = node->driver->parcels;
    uint32_t *link = &node->state.arriving.first;
    for (; *link && parcels[*link].due < due; link = &parcels[*link].next)
        node->state.arriving.last = *link;
    *link = 0;
}

static void requeue(struct driver *driver, const struct flight *flight, uint64_t cycle) {
    uint32_t index = flight->parcel;
    if (flight->ejected < cycle) {
        index = parcel_take(driver);
        driver->parcels[index] = (struct parcel){
            .packet.destination = flight->destination, .flits = flight->flits, .vnet = flight->vnet, .ghost = true};
    }
    driver->parcels[index].due = flight->injected;
    injection_add(driver->noc->nodes[flight->source], index);
}

static void replay(struct driver *driver, uint64_t end) {
    unsigned woken = 0;
    for (uint64_t cycle = flight_at(driver, 0)->injected; cycle < end || woken < driver->flight_count; cycle++) {
        for (; woken < driver->flight_count && flight_at(driver, woken)->injected == cycle; woken++)
            node_wake_to_inject(driver->noc->nodes[flight_at(driver, woken)->source], cycle);
        if (cycle < end)
            driver_move_flits(driver, cycle);
    }
}

static NEVER_INLINE void land(struct driver *driver) {
    const struct noc *noc = driver->noc;
    uint64_t cycle = component_cycle(&driver->component);
    retire_before(driver, cycle);
    if (!driver->flight_count)
        return;
    for (unsigned i = 0; i < driver->flight_count; i++)
        cancel_arrivals_from(noc->nodes[noc->places[flight_at(driver, i)->destination].node], cycle + noc->hop_delay);
    for (unsigned i = 0; i < driver->flight_count; i++)
        requeue(driver, flight_at(driver, i), cycle);
    bool stepping = !driver->next_step;
    driver->next_step = 0;
    replay(driver, cycle);
    driver->flight_count = 0;
    if (!stepping)
        driver_resume(driver, cycle);
}

void flights_land(struct driver *driver) {
    if (driver->flying)
        land(driver);
    driver->flying = false;
}
