#include "kernel/probe.h"
#include "noc/fixture.h"
#include "support/mock.h"

#include <criterion/criterion.h>

/* One mock at each node, so endpoint numbers are node numbers. */
static struct simulation *simulation;
static struct noc *noc;
static struct mock *mocks[16];

static void build(struct noc_config config) {
    simulation = mock_simulation();
    noc = noc_create(simulation, &config, NULL);
    for (unsigned node = 0; node < noc_node_count(&config); node++) {
        mocks[node] = mock_requester(simulation);
        cr_assert_eq(noc_attach(noc, node, &mocks[node]->port), node);
    }
}

static void clean_up(void) {
    simulation_destroy(simulation);
}

static struct packet data(unsigned destination, unsigned flits) {
    return (struct packet){.kind = PACKET_DATA, .destination = destination, .data_bytes = 32 * (flits - 1)};
}

static tick_t arrival(unsigned node, size_t number) {
    cr_assert_lt(number, mocks[node]->received.count);
    return mocks[node]->received.items[number].when;
}

TestSuite(noc, .fini = clean_up);

Test(noc, a_lone_packet_takes_four_cycles_a_hop) {
    build(test_mesh(4, 4));
    mock_send(mocks[0], 0, data(15, 1));
    mock_send(mocks[7], 100 * CYCLE, data(4, 5));
    mock_send(mocks[9], 200 * CYCLE + 1, data(9, 1));
    mock_run(simulation);
    cr_assert_eq(arrival(15, 0), (4 * 6 + 6) * CYCLE);
    cr_assert_eq(arrival(4, 0), (100 + 4 * 3 + 6 + 4) * CYCLE);
    cr_assert_eq(arrival(9, 0), (201 + 6) * CYCLE);
    cr_assert_eq(mocks[4]->received.items[0].packet.source, 7);
}

Test(noc, delays_and_flit_width_are_settable) {
    for (unsigned router = 1; router <= 5; router++) {
        struct noc_config config = test_mesh(3, 1);
        config.router_latency = router;
        config.link_latency = 2;
        config.flit = 16;
        clean_up();
        build(config);
        mock_send(mocks[0], 0, (struct packet){.destination = 2, .data_bytes = 33});
        mock_run(simulation);
        cr_assert_eq(arrival(2, 0), (1 + 2 + 3 * (router + 2) + 3) * CYCLE);
    }
}

Test(noc, a_one_flit_buffer_passes_a_flit_every_six_cycles) {
    struct noc_config config = test_mesh(2, 1);
    config.vc_flits = 1;
    build(config);
    mock_send(mocks[0], 0, data(1, 10));
    mock_send(mocks[0], 1000 * CYCLE, data(1, 11));
    mock_run(simulation);
    cr_assert_eq(arrival(1, 1) - 1000 * CYCLE, arrival(1, 0) + 6 * CYCLE);
}

Test(noc, two_packets_share_an_output_flit_by_flit) {
    build(test_mesh(3, 1));
    mock_send(mocks[0], 0, data(1, 4));
    mock_send(mocks[2], 0, data(1, 4));
    mock_run(simulation);
    /* Both heads ask for the same channel, so one leaves a cycle later; the 8 flits then alternate from cycle 10. */
    cr_assert_eq(arrival(1, 0), 16 * CYCLE);
    cr_assert_eq(arrival(1, 1), 17 * CYCLE);
}

Test(noc, with_one_channel_a_packet_waits_for_the_tail_ahead) {
    struct noc_config config = test_mesh(3, 1);
    config.vcs = 1;
    build(config);
    mock_send(mocks[0], 0, data(1, 4));
    mock_send(mocks[2], 0, data(1, 4));
    mock_run(simulation);
    cr_assert_eq(arrival(1, 0), 13 * CYCLE);
    cr_assert_eq(arrival(1, 1), (13 + 1 + 4) * CYCLE);
}

static void check_refusing_receiver(enum noc_topology topology, unsigned zero_load) {
    struct noc_config config = test_mesh(2, 1);
    config.topology = topology;
    build(config);
    struct mock *memory = mock_requester(simulation), *slice = mock_requester(simulation);
    unsigned memory_endpoint = noc_attach(noc, 1, &memory->port);
    noc_attach(noc, 0, &slice->port);
    mock_refuse(mocks[1], CHANNEL_REQUEST, 0, 5000 * CYCLE);
    for (int i = 0; i < 200; i++)
        mock_send(mocks[0], 0, (struct packet){.kind = PACKET_READ, .destination = 1});
    mock_send(mocks[0], 1000 * CYCLE, data(1, 1));
    mock_send(mocks[0], 1100 * CYCLE, (struct packet){.kind = PACKET_INVALIDATE, .destination = 1});
    mock_send(slice, 1200 * CYCLE, (struct packet){.destination = memory_endpoint, .flags = PACKET_FROM_SHARED});
    mock_run(simulation);
    cr_assert_eq(arrival(1, 0), (1000 + zero_load) * CYCLE);
    cr_assert_eq(arrival(1, 1), (1100 + zero_load) * CYCLE);
    cr_assert_eq(memory->received.items[0].when, (1200 + zero_load) * CYCLE);
    cr_assert_eq(arrival(1, 2), 5001 * CYCLE);
    cr_assert_eq(mocks[1]->received.count, 202);
    cr_assert_gt(mocks[0]->sent.items[100].when, 5000 * CYCLE, "the buffers are bounded");
    struct stat_list queue = {0};
    simulation_add_queue_stats(simulation, &queue);
    cr_assert_lt(stat_list_find(&queue, "events")->count, 2000, "a stalled network sleeps");
    stat_list_free(&queue);
}

Test(noc, a_refusing_receiver_holds_up_only_its_virtual_network) {
    check_refusing_receiver(NOC_MESH, 10);
}

Test(noc, the_crossbar_pushes_back_in_the_same_way) {
    check_refusing_receiver(NOC_CROSSBAR, 6);
}

Test(noc, the_crossbar_queues_at_inputs_and_outputs) {
    struct noc_config config = test_mesh(4, 4);
    config.topology = NOC_CROSSBAR;
    build(config);
    mock_send(mocks[0], 0, data(15, 3));
    mock_send(mocks[1], 0, data(15, 3));
    mock_send(mocks[0], 0, data(2, 1));
    mock_run(simulation);
    cr_assert_eq(arrival(15, 0), 8 * CYCLE);
    cr_assert_eq(arrival(15, 1), 11 * CYCLE);
    cr_assert_eq(arrival(2, 0), 9 * CYCLE);
}

Test(noc, the_functional_path_goes_straight_through) {
    build(test_mesh(2, 2));
    mocks[3]->answers_requests = true;
    struct packet packet = {.kind = PACKET_READ, .destination = 3};
    mocks[1]->port.peer->ops->functional(mocks[1]->port.peer, &packet);
    cr_assert_eq(packet.kind, PACKET_DATA);
    cr_assert_eq(mocks[3]->functional.items[0].packet.source, 1);
}

static void note_span(void *context, const struct component *component, const struct packet *packet, const char *stage,
                      unsigned lane, tick_t start, tick_t end) {
    (void)component, (void)packet, (void)stage, (void)lane;
    ((tick_t *)context)[0] = start;
    ((tick_t *)context)[1] = end;
}

Test(noc, probes_and_statistics_follow_the_route) {
    tick_t span[2] = {0};
    struct probe probe = {.context = span, .spent = note_span};
    build(test_mesh(2, 2));
    probe_attach(noc_component(noc, 3), &probe);
    mock_send(mocks[0], 4 * CYCLE, data(3, 3));
    mock_run(simulation);
    simulation_finish(simulation);
    cr_assert(span[0] == 4 * CYCLE && span[1] == 20 * CYCLE);
    size_t count;
    struct stat_list stats = {0};
    const struct stat_group *groups = simulation_stat_groups(simulation, &count);
    for (size_t i = 0; i < count; i++)
        stat_list_add_table(&stats, (char[]){(char)('0' + groups[i].owner->instance), 0}, groups[i].table,
                            groups[i].counters, &(struct stat_span){0});
    cr_assert_eq(stat_list_find(&stats, "0.east_flits")->count, 3);
    cr_assert_eq(stat_list_find(&stats, "0.south_flits")->count, 0);
    cr_assert_eq(stat_list_find(&stats, "1.south_use")->value, 3.0 / 20);
    cr_assert_eq(stat_list_find(&stats, "3.hops")->value, 2);
    cr_assert_eq(stat_list_find(&stats, "3.packet_latency_cycles")->value, 16);
    stat_list_free(&stats);
}

Test(noc, a_grid_is_fitted_to_the_tiles) {
    const unsigned cases[][5] = {{0, 0, 1, 1, 1}, {0, 0, 2, 2, 1}, {0, 0, 5, 3, 2}, {0, 0, 64, 8, 8}, {0, 2, 7, 4, 2}};
    struct error error;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct noc_config config = test_mesh(cases[i][0], cases[i][1]);
        noc_config_fit(&config, cases[i][2]);
        cr_assert(config.width == cases[i][3] && config.height == cases[i][4]);
        cr_assert(noc_config_check(&config, "noc", &error));
    }
    struct noc_config line = test_mesh(1, 0);
    noc_config_fit(&line, 64);
    cr_assert_not(noc_config_check(&line, "noc", &error));
}
