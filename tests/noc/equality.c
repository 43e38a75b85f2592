/* Random networks under random traffic with refusals. Flights, partitions and checkpoints must each change nothing. */
#include "kernel/checkpoint.h"
#include "noc/fixture.h"
#include "noc/node.h"

#include <criterion/criterion.h>

enum { MAX_TALKERS = 32, PACKETS = 60, SEND = 0, REOPEN };

struct talker {
    struct component component;
    struct port port;
    struct event send;
    unsigned endpoints, gap, refusal_odds;
    struct {
        uint64_t random, history;
        uint64_t sent, received;
        struct packet packet;
        bool closed[CHANNEL_COUNT];
    } state;
};

struct world {
    struct simulation *simulation;
    struct noc *noc;
    struct talker *talkers[MAX_TALKERS];
    unsigned count;
};

static void plan_next(struct talker *talker) {
    static const uint8_t kinds[] = {PACKET_READ, PACKET_INVALIDATE, PACKET_DATA, PACKET_DATA};
    uint64_t *random = &talker->state.random;
    struct packet *packet = &talker->state.packet;
    packet->kind = kinds[random_below(random, 4)];
    packet->flags = talker->component.instance % 2 ? PACKET_FROM_SHARED : 0;
    packet->data_bytes = random_below(random, 2) * 64;
    packet->destination = random_below(random, talker->endpoints);
    packet->id = random_next(random);
    tick_t gap = random_below(random, 4) ? 250 * random_below(random, talker->gap) : 0;
    if (talker->state.sent < PACKETS)
        event_schedule(&talker->send, component_now(&talker->component) + gap);
}

static void try_send(struct talker *talker) {
    if (!port_send(&talker->port, &talker->state.packet))
        return;
    talker->state.history = mix64(talker->state.history + component_now(&talker->component));
    talker->state.sent++;
    plan_next(talker);
}

static void fire(struct component *component, struct event *event) {
    struct talker *talker = (struct talker *)component;
    if (event->kind == SEND) {
        try_send(talker);
        return;
    }
    talker->state.closed[event->payload] = false;
    port_offer_retry(&talker->port, event->payload);
}

static void retry(struct port *port, enum channel channel) {
    (void)channel;
    try_send((struct talker *)port->owner);
}

static bool receive(struct port *port, const struct packet *packet) {
    struct talker *talker = (struct talker *)port->owner;
    enum channel channel = packet_channel(packet);
    tick_t now = component_now(port->owner);
    cr_assert_not(talker->state.closed[channel], "a refused sender did not wait for its retry");
    if (!random_below(&talker->state.random, talker->refusal_odds)) {
        talker->state.closed[channel] = true;
        message_post(port->owner, port->owner, now + 250 * random_below(&talker->state.random, 400), REOPEN, channel,
                     NULL);
        return false;
    }
    talker->state.history = mix64(talker->state.history + now) ^ packet->id ^ packet->source;
    talker->state.received++;
    return true;
}

static void startup(struct component *component) {
    plan_next((struct talker *)component);
}

static struct noc_config random_config(uint64_t *random) {
    struct noc_config config = test_mesh(1 + random_below(random, 4), 0);
    config.height = 1 + random_below(random, 4);
    config.topology = random_below(random, 6) ? NOC_MESH : NOC_CROSSBAR;
    config.router_latency = 1 + random_below(random, random_below(random, 8) ? 4 : 24);
    config.link_latency = 1 + random_below(random, random_below(random, 8) ? 2 : 24);
    config.credit_latency = random_below(random, random_below(random, 8) ? 4 : 25);
    config.vcs = 1 + random_below(random, random_below(random, 4) ? 3 : 8);
    unsigned credit_loop = config.router_latency + 2 * config.link_latency + config.credit_latency;
    config.vc_flits = random_below(random, 4) ? min_u64(credit_loop, 64) : 1 + random_below(random, 3);
    config.flit = 4 << random_below(random, 5);
    config.send_queue = 1 + random_below(random, 3);
    return config;
}

static struct world build(uint64_t seed, unsigned partitions) {
    static const struct component_ops ops = {.fire = fire, .startup = startup};
    static const struct port_ops port_ops = {.receive = receive, .retry = retry};
    struct noc_config config = random_config(&seed);
    unsigned nodes = noc_node_count(&config), partition_of[MAX_TALKERS];
    for (unsigned node = 0; node < nodes; node++)
        partition_of[node] = node * partitions / nodes;
    struct world world = {.simulation = simulation_create(1000000000000, partitions), .count = 2 * nodes};
    world.noc = noc_create(world.simulation, &config, partition_of);
    simulation_set_quantum(world.simulation, noc_least_latency(world.noc));
    unsigned gap = 16 << 2 * random_below(&seed, 6), refusal_odds = 4 << 3 * random_below(&seed, 3);
    for (unsigned i = 0; i < world.count; i++) {
        struct placement placement = {world.simulation, "talker", (int)i, partition_of[i / 2], 0};
        struct talker *talker = world.talkers[i] = component_create(&placement, &ops, sizeof *talker);
        talker->endpoints = world.count;
        talker->gap = gap;
        talker->refusal_odds = refusal_odds;
        talker->state.random = random_next(&seed);
        component_keep(&talker->component, &talker->state, sizeof talker->state);
        event_init(&talker->send, &talker->component, SEND, i % 4 < 2 ? PRIORITY_DEFAULT : PRIORITY_CPU_TICK);
        port_init(&talker->port, &talker->component, &port_ops, 0);
        noc_attach(world.noc, i / 2, &talker->port);
    }
    return world;
}

static uint64_t digest(const struct world *world) {
    uint64_t hash = simulation_now(world->simulation);
    size_t count;
    simulation_settle(world->simulation);
    const struct stat_group *groups = simulation_stat_groups(world->simulation, &count);
    for (size_t i = 0; i < count; i++)
        for (size_t word = 0; word < groups[i].table->bytes / sizeof(uint64_t); word++)
            hash = mix64(hash) + ((const uint64_t *)groups[i].counters)[word];
    for (unsigned i = 0; i < world->count; i++)
        hash = mix64(hash) + world->talkers[i]->state.history;
    return hash;
}

static void run_to(const struct world *world, tick_t limit) {
    struct error error;
    cr_assert_neq(simulation_run(world->simulation, limit, &error), STOP_FAILED);
}

static uint64_t finish(const struct world *world, uint64_t seed) {
    uint64_t received = 0;
    run_to(world, TICK_NEVER);
    for (unsigned i = 0; i < world->count; i++)
        received += world->talkers[i]->state.received;
    cr_assert_eq(received, (uint64_t)world->count * PACKETS, "seed %lu", seed);
    cr_assert_not(simulation_is_busy(world->simulation));
    /* Trailing credits are events only between partitions, so the end is a fixed tick. */
    message_post(&world->talkers[0]->component, &world->talkers[0]->component, UINT64_C(1) << 50, REOPEN, 0, NULL);
    run_to(world, TICK_NEVER);
    uint64_t result = digest(world);
    simulation_destroy(world->simulation);
    return result;
}

static struct world start(uint64_t seed, unsigned partitions) {
    struct world world = build(seed, partitions);
    simulation_start(world.simulation);
    return world;
}

static uint64_t whole_run(uint64_t seed, unsigned partitions) {
    struct world world = start(seed, partitions);
    return finish(&world, seed);
}

Test(noc_equality, flights_change_nothing) {
    for (uint64_t seed = 0; seed < 200; seed++) {
        struct world flying = start(seed, 1), plain = start(seed, 1);
        plain.noc->allows_flights = false;
        uint64_t random = seed;
        for (tick_t stop = 0, look = 0; look < 5; look++) {
            stop += 500 * random_below(&random, 200);
            run_to(&flying, stop);
            run_to(&plain, stop);
            cr_assert_eq(digest(&flying), digest(&plain), "seed %lu at %lu", seed, stop);
        }
        cr_assert_eq(finish(&flying, seed), finish(&plain, seed), "seed %lu", seed);
    }
}

Test(noc_equality, partitions_change_nothing) {
    for (uint64_t seed = 0; seed < 20; seed++) {
        uint64_t expected = whole_run(seed, 1);
        cr_assert_eq(whole_run(seed, 2), expected, "seed %lu", seed);
        cr_assert_eq(whole_run(seed, 4), expected, "seed %lu", seed);
    }
}

Test(noc_equality, a_checkpoint_restores_under_any_partitioning) {
    for (uint64_t seed = 0; seed < 45; seed++) {
        struct world saved = start(seed, 1U << seed % 3), restored = build(seed, 1U << seed / 3 % 3);
        struct checkpoint checkpoint;
        struct error error;
        run_to(&saved, 500 * (mix64(seed) % 200));
        checkpoint_take(&checkpoint, saved.simulation);
        cr_assert(checkpoint_restore(&checkpoint, restored.simulation, &error), "%s", error.message);
        checkpoint_free(&checkpoint);
        uint64_t expected = whole_run(seed, 1);
        cr_assert_eq(finish(&restored, seed), expected, "seed %lu", seed);
        cr_assert_eq(finish(&saved, seed), expected, "saving changed the run of seed %lu", seed);
    }
}
