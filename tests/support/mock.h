/* A scriptable stand-in for whatever is on the other side of a port.
 *
 *     struct simulation *simulation = mock_simulation();
 *     struct mock *core = mock_requester(simulation), *memory = mock_memory(simulation, 50 * CYCLE);
 *     ... create the model at mock_placement(simulation, "l1d") and connect it to core->port and memory->port ...
 *     mock_send(core, 0, (struct packet){.kind = PACKET_READ, .address = 0x1000, .size = 8});
 *     mock_run(simulation);
 *     cr_assert_eq(core->received.items[0].when, 54 * CYCLE);
 */
#pragma once

#include "kernel/port.h"
#include "kernel/simulation.h"

/* The period of mock_placement's 1 GHz clock. */
#define CYCLE ((tick_t)1000)

struct timed_packet {
    tick_t when;
    struct packet packet;
};

struct packet_log {
    struct timed_packet *items;
    size_t count, capacity;
};

struct mock {
    struct component component;
    struct port port;

    /* What happened. */
    struct packet_log received, sent, functional;
    unsigned refusals_given, refusals_met;

    /* How it behaves; change these at will. */
    bool answers_requests; /* with PACKET_DATA after `latency`, except write-backs */
    bool answers_snoops;   /* with PACKET_SNOOP_ACK after `latency` */
    tick_t latency;
    unsigned capacity;    /* unanswered requests at which it refuses more; 0 for any number */
    uint8_t level, state; /* of its answers: LEVEL_MEMORY and LINE_EXCLUSIVE */
    /* Called for each packet that it accepts, after logging it. */
    void (*on_receive)(struct mock *mock, const struct packet *packet);
    void *context;

    struct packet_log waiting[CHANNEL_COUNT];
    size_t next_waiting[CHANNEL_COUNT];
    unsigned unanswered, refusing[CHANNEL_COUNT];
};

/* One queue, with picosecond ticks. */
struct simulation *mock_simulation(void);
/* 1 GHz, in partition 0. */
struct placement mock_placement(struct simulation *simulation, const char *name);
/* Starts the simulation and runs it until no event is left; aborts if the run fails. To go on, use mock_resume. */
void mock_run(struct simulation *simulation);
void mock_resume(struct simulation *simulation);

/* Accepts and logs everything, and answers nothing. */
struct mock *mock_create(const struct placement *placement);
struct mock *mock_requester(struct simulation *simulation);
/* Answers each request exactly `latency` ticks after accepting it, at least one. Its port has 64-byte lines. */
struct mock *mock_memory(struct simulation *simulation, tick_t latency);

/* Sends the packet at `when` or, if refused, at each retry. Each channel keeps its order. */
void mock_send(struct mock *mock, tick_t when, struct packet packet);
/* Refuses the channel from `start`, and offers a retry at `end`. */
void mock_refuse(struct mock *mock, enum channel channel, tick_t start, tick_t end);
