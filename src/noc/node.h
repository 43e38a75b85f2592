/* The inside of the network. A node joins its endpoints to a mesh router or to the crossbar, and one driver for each
 * event queue steps the nodes that have work. A cycle has two phases: nodes talk to their endpoints, then flits move.
 *
 * Everything that waits carries the cycle from which it may act, so stepping a node with nothing due changes nothing,
 * and it does not matter how early a neighbour hands a flit or a credit over. Results rest on both. */
#pragma once

#include "noc/agenda.h"
#include "noc/noc.h"

/* One for each channel, and this, so that a shared cache's requests never wait behind requests to it. */
enum { VNET_FROM_SHARED = CHANNEL_COUNT };

static inline enum channel vnet_channel(unsigned vnet) {
    return vnet == VNET_FROM_SHARED ? CHANNEL_REQUEST : vnet;
}

/* A packet in the network. It lives in a driver's pool and is named by its index there; 0 is none. */
struct parcel {
    struct packet packet;
    uint64_t created, due; /* cycles */
    uint32_t next;
    uint32_t flits;
    uint8_t vnet;
    bool ghost; /* stands for a packet that is already through, while flights are replayed */
};

struct parcel_list {
    uint32_t first, last;
};

struct endpoint {
    struct port port;
    struct node *node;
    struct endpoint_state {
        struct parcel_list refused[CHANNEL_COUNT];
        uint64_t resume[CHANNEL_COUNT]; /* the cycle after the receiver's retry */
        uint32_t owed;                  /* a bit for each virtual network that refused it */
    } state;
};

struct send_queue {
    struct parcel_list parcels; /* a mesh's; the crossbar takes packets at once and only counts them */
    tick_t freed_at;            /* room that appears at a tick counts from the next */
    uint32_t freed;             /* at that tick */
    uint32_t count;
    uint32_t owed;       /* endpoints that wait for a retry */
    uint32_t next_retry; /* the endpoint that is offered room first */
    uint32_t flits_sent; /* of the first parcel */
    uint8_t vc;          /* the last one used */
};

struct node {
    struct component component;
    struct noc *noc;
    struct driver *driver;
    uint16_t number;
    uint8_t x, y;
    struct node *neighbours[DIRECTIONS]; /* LOCAL is itself */
    uint32_t near;                       /* a bit for each neighbour in the same partition */
    struct flit *flits;                  /* the router's input buffers */
    uint64_t *credits; /* for each slot of the buffers that it feeds, the cycle from which it is free */
    /* Input lanes whose head waits for a channel or a receiver, and a bit for each output port that they want. */
    uint32_t sleeping_heads[DIRECTIONS], awaited_ports;
    struct node_state {
        uint32_t sending;            /* a bit for each send queue that holds a parcel */
        uint32_t owed, refused;      /* the totals over the send queues and over the endpoints */
        struct parcel_list arriving; /* in order of `due` */
        struct send_queue queues[VNETS];
        uint64_t input_free, output_free; /* cycles from which the crossbar's ports are */
        tick_t posted_before;             /* the flits that it posted to other partitions arrive before this */
    } state;
    struct noc_stats stats;
    struct noc_link_stats link_stats;
    struct router router;
    /* The last cycle in which a flight uses each output, and the link from the endpoints. */
    uint64_t output_reserved[DIRECTIONS], input_reserved;
    struct endpoint **endpoints;
    size_t endpoint_count, endpoint_capacity;
};

/* Which nodes to step in each of the next cycles. */
struct alarm {
    uint64_t cycles;
    uint64_t *nodes; /* `node_words` for each cycle */
};

/* A packet that is crossing a mesh with nothing in its way (noc/flight.c). */
struct flight {
    uint64_t injected, ejected; /* the cycles in which its head leaves the send queue, and its tail the last router */
    uint32_t parcel, flits;
    uint16_t source, destination; /* a node and an endpoint */
    uint8_t vnet;
};
enum { MAX_FLIGHTS = 32 };

struct driver {
    struct component component;
    struct noc *noc;
    struct event step;
    uint64_t next_step; /* the cycle for which `step` is scheduled, UINT64_MAX if none, or 0 while stepping */
    struct alarm talks, injections;
    unsigned node_words;
    struct parcel *parcels;
    size_t parcel_count, parcel_capacity;
    uint32_t free_parcel, live_parcels;

    bool flying;         /* the routers are empty, and whatever is on its way is a flight */
    uint64_t quiet_from; /* by when every credit is back */
    uint32_t first_flight, flight_count;
    struct flight flights[MAX_FLIGHTS];
    struct agenda agenda;
};

struct place {
    uint16_t node;
    uint8_t x, y;
};

/* Constant while the simulation runs. Delays are in cycles. */
struct noc {
    struct noc_config config;
    unsigned injection_delay; /* from a send queue to the first router */
    unsigned vc_delay;        /* from winning a virtual channel to bidding for the switch */
    unsigned hop_delay;       /* from winning the switch to the next router or the endpoint */
    unsigned credit_delay;    /* from leaving a buffer to the slot being usable upstream */
    unsigned port_vcs, vc_flits;
    uint32_t vnet_vcs[VNETS]; /* masks */
    uint8_t vc_vnet[MAX_PORT_VCS];
    uint32_t first_slots[LANES];
    bool allows_flights;
    unsigned endpoint_count;
    struct node *nodes[NOC_MAX_NODES];
    struct place places[NOC_MAX_ENDPOINTS];
    struct endpoint *endpoints[NOC_MAX_ENDPOINTS];
};

/* noc.c */
/* The next input lane from this one on that has a flit in front, or LANES. */
unsigned node_occupied_lane(const struct node *node, unsigned lane);

/* driver.c */
struct driver *driver_create(const struct placement *placement, struct noc *noc);
void driver_schedule(struct driver *driver, uint64_t cycle);
/* Schedules the first step from `cycle` on that the alarms hold. */
void driver_resume(struct driver *driver, uint64_t cycle);
/* The second phase of a cycle. */
void driver_move_flits(struct driver *driver, uint64_t cycle);
void driver_grow_pool(struct driver *driver);

static inline void driver_step_by(struct driver *driver, uint64_t cycle) {
    if (cycle < driver->next_step)
        driver_schedule(driver, cycle);
}

/* The cycle must be less than ALARM_CYCLES ahead. */
static inline void node_wake(struct node *node, struct alarm *alarm, uint64_t cycle) {
    struct driver *driver = node->driver;
    alarm->cycles |= UINT64_C(1) << cycle % ALARM_CYCLES;
    alarm->nodes[cycle % ALARM_CYCLES * driver->node_words + node->number / 64] |= UINT64_C(1) << node->number % 64;
    driver_step_by(driver, cycle);
}

static inline void node_wake_to_inject(struct node *node, uint64_t cycle) {
    node_wake(node, &node->driver->injections, cycle);
}

/* A cycle that is too far from `now` is reached in several wakes. */
static inline void node_wake_to_talk(struct node *node, uint64_t cycle, uint64_t now) {
    node_wake(node, &node->driver->talks, min_u64(cycle, now + ALARM_CYCLES - 2));
}

/* Moves the pool, so pointers to parcels do not outlast it. */
static inline uint32_t parcel_take(struct driver *driver) {
    if (UNLIKELY(!driver->free_parcel))
        driver_grow_pool(driver);
    uint32_t index = driver->free_parcel;
    driver->free_parcel = driver->parcels[index].next;
    driver->live_parcels++;
    return index;
}

static inline void parcel_release(struct driver *driver, uint32_t index) {
    driver->parcels[index].next = driver->free_parcel;
    driver->free_parcel = index;
    driver->live_parcels--;
}

static inline void parcel_list_append(struct driver *driver, struct parcel_list *list, uint32_t index) {
    driver->parcels[index].next = 0;
    *(list->first ? &driver->parcels[list->last].next : &list->first) = index;
    list->last = index;
}

static inline uint32_t parcel_list_pop(struct driver *driver, struct parcel_list *list) {
    uint32_t index = list->first;
    list->first = driver->parcels[index].next;
    return index;
}

/* endpoint.c */
extern const struct port_ops endpoint_ops;
/* The first phase of a cycle: deliveries and retries. */
void node_talk(struct node *node, uint64_t cycle);
/* A parcel for a packet that another node posted, with the low half of the cycle of its creation. */
uint32_t node_unpack(struct node *node, const struct packet *packet, uint32_t created);
/* The parcel's tail will reach the node at `due`, after those of the earlier calls. */
void node_expect(struct node *node, uint32_t parcel, uint64_t due, uint64_t now);
void node_free_room(struct node *node, unsigned vnet, uint64_t cycle);

/* injection.c */
void injection_add(struct node *node, uint32_t parcel);
void injection_step(struct node *node, uint64_t cycle);

/* mesh.c */
void mesh_step(struct driver *driver, uint64_t cycle);
/* From inside a step: gives the node's sleeping heads a turn. */
void mesh_wake_heads(struct node *node, uint64_t cycle);

/* links.c */
void link_fire(struct node *node, const struct event *event);

/* flight.c */
/* Takes the parcel if it is sure to meet no other. */
bool flight_start(struct node *node, uint32_t parcel);
/* Puts the flights into the routers, as they are now. */
void flights_land(struct driver *driver);

/* crossbar.c */
void crossbar_send(struct node *node, uint32_t parcel);
void crossbar_delivered(struct node *node, const struct parcel *parcel, uint64_t cycle);
void crossbar_fire(struct node *node, const struct event *event);

/* checkpoint.c */
void node_checkpoint(struct component *component, struct snapshot *snapshot);
void node_restored(struct component *component);

/* Where a lane's slot is, in a node's `flits` or `credits`. */
static inline size_t slot_index(const struct noc *noc, unsigned lane, unsigned slot) {
    return noc->first_slots[lane] + slot;
}

static inline size_t slot_count(const struct noc *noc) {
    return (size_t)DIRECTIONS * noc->port_vcs * noc->vc_flits;
}
