/* A mesh router's state and its round-robin rules. A pointer names where an arbiter looks first, and moves only on a
 * final grant. A lane is one virtual channel of one port, numbered port * MAX_PORT_VCS + vc. */
#pragma once

#include "noc/stats.h"

enum { VNETS = 4, MAX_PORT_VCS = 32, LANES = DIRECTIONS * MAX_PORT_VCS };

struct flit {
    uint64_t ready;  /* the cycle from which it may act; 0 in an empty slot */
    uint32_t parcel; /* in a tail only */
    uint16_t destination;
    uint8_t x, y; /* of the destination's node */
};

struct lane {
    /* As an input. */
    uint8_t front;  /* the slot of its oldest flit */
    uint8_t output; /* the lane that its packet holds, if `holds` */
    bool holds;
    uint8_t choice_pointer; /* over output lanes */
    /* As an output. Ejection needs no credits, so LOCAL's `back` and credits are those of injection. */
    uint8_t back;          /* the slot downstream that the next flit fills */
    uint8_t grant_pointer; /* over input lanes */
    uint8_t unused[2];
};

struct router {
    uint64_t next_cycle; /* the first that it has not been stepped in */
    uint32_t occupied_ports;
    uint32_t occupied[DIRECTIONS]; /* input channels with a flit in their front slot */
    uint32_t held[DIRECTIONS];     /* output channels that a packet holds */
    uint8_t vc_pointer[DIRECTIONS], output_pointer[DIRECTIONS], input_pointer[DIRECTIONS], vnet_pointer;
    bool starved; /* waits for a credit that is not yet on its way */
    struct lane lanes[LANES];
};

static inline unsigned lane_number(unsigned port, unsigned vc) {
    return port * MAX_PORT_VCS + vc;
}

static inline enum direction opposite(enum direction direction) {
    return direction == LOCAL ? LOCAL : direction ^ 1;
}

/* Along the row, then along the column. */
static inline enum direction route(unsigned x, unsigned y, unsigned to_x, unsigned to_y) {
    enum direction across = to_x > x ? EAST : WEST, down = to_y > y ? SOUTH : NORTH;
    return to_x != x ? across : to_y != y ? down : LOCAL;
}

/* The first of the requests at or after the pointer, which is at most 32, wrapping round. */
static inline unsigned round_robin(uint32_t requests, unsigned pointer) {
    return (pointer + __builtin_ctzll(((uint64_t)requests << 32 | requests) >> pointer)) % 32;
}

/* Which of a port's free channels an input lane asks for. */
static inline unsigned router_choose_lane(const struct router *router, unsigned input, unsigned port, uint32_t free) {
    unsigned pointer = router->lanes[input].choice_pointer;
    return lane_number(port, round_robin(free, pointer / MAX_PORT_VCS == port ? pointer % MAX_PORT_VCS : 0));
}

static inline void router_note_lane_grant(struct router *router, unsigned input, unsigned output) {
    router->lanes[input].choice_pointer = output + 1;
    router->lanes[output].grant_pointer = input + 1;
}

static inline void router_note_switch_grant(struct router *router, unsigned input, unsigned output_port) {
    unsigned port = input / MAX_PORT_VCS;
    router->vc_pointer[port] = input % MAX_PORT_VCS + 1;
    router->output_pointer[port] = output_port + 1;
    router->input_pointer[output_port] = port + 1;
}
