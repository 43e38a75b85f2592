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

/* What an input lane's front flit needs next. */
enum lane_need { NEEDS_LANE, NEEDS_SWITCH, NEEDS };

/* No field is a byte, as a store to one would make the compiler reload everything. Claims are 0 between cycles. */
struct lane {
    /* As an input. */
    uint16_t front;          /* the slot of its oldest flit */
    uint16_t need;           /* enum lane_need */
    uint16_t output;         /* the lane that its packet asks for or holds */
    uint16_t choice_pointer; /* over output lanes */
    /* As an output. Ejection needs no credits, so LOCAL's `back` and credits are those of injection. */
    uint16_t back;          /* the slot downstream that the next flit fills */
    uint16_t grant_pointer; /* over input lanes */
    uint16_t claim, unused;
};

struct router {
    uint32_t held[DIRECTIONS]; /* output channels that a packet holds */
    uint16_t vc_pointer[DIRECTIONS], output_pointer[DIRECTIONS], input_pointer[DIRECTIONS], vnet_pointer;
    uint16_t input_claims[DIRECTIONS], output_claims[DIRECTIONS];
    struct lane lanes[LANES];
};

static inline unsigned lane_number(unsigned port, unsigned vc) {
    return port * MAX_PORT_VCS + vc;
}

/* The lane at the other end of the link. */
static inline unsigned far_lane(unsigned lane) {
    return lane ^ (lane < lane_number(LOCAL, 0)) * MAX_PORT_VCS;
}

/* Along the row, then along the column. A table, since the host cannot predict the way. */
static inline enum direction route(unsigned x, unsigned y, unsigned to_x, unsigned to_y) {
    static const uint8_t ways[3][3] = {{WEST, WEST, WEST}, {NORTH, LOCAL, SOUTH}, {EAST, EAST, EAST}};
    return ways[(to_x >= x) + (to_x > x)][(to_y >= y) + (to_y > y)];
}

/* The first of the requests at or after the pointer, which is at most 32, wrapping round. */
static inline unsigned round_robin(uint32_t requests, unsigned pointer) {
    return (pointer + __builtin_ctzll(((uint64_t)requests << 32 | requests) >> pointer)) % 32;
}

/* Which of a port's free channels an input lane asks for. */
static inline unsigned router_choose_lane(const struct router *router, unsigned input, unsigned port, uint32_t free) {
    unsigned pointer = router->lanes[input].choice_pointer;
    return lane_number(port, round_robin(free, pointer % MAX_PORT_VCS * (pointer / MAX_PORT_VCS == port)));
}

static inline void router_note_lane_grant(struct router *router, unsigned input, unsigned output) {
    router->lanes[input].choice_pointer = output + 1;
    router->lanes[output].grant_pointer = input + 1;
}

/* The input lane whose packet holds this output lane. */
static inline unsigned router_holder(const struct router *router, unsigned output) {
    return router->lanes[output].grant_pointer - 1;
}

static inline void router_note_switch_grant(struct router *router, unsigned input, unsigned output_port) {
    unsigned port = input / MAX_PORT_VCS;
    router->vc_pointer[port] = input % MAX_PORT_VCS + 1;
    router->output_pointer[port] = output_port + 1;
    router->input_pointer[output_port] = port + 1;
}
