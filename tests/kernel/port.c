#include "support/mock.h"

#include <criterion/criterion.h>

Test(port, a_refused_sender_waits_for_its_retry) {
    struct simulation *simulation = mock_simulation();
    struct mock *core = mock_requester(simulation), *memory = mock_memory(simulation, 50 * CYCLE);
    port_connect(&core->port, &memory->port);
    memory->capacity = 1;
    for (uint32_t tag = 0; tag < 3; tag++)
        mock_send(core, CYCLE, (struct packet){.kind = PACKET_READ, .tag = tag});
    mock_run(simulation);
    cr_assert_eq(core->received.count, 3);
    for (uint32_t tag = 0; tag < 3; tag++) {
        cr_assert_eq(core->received.items[tag].when, (51 + 50 * tag) * CYCLE);
        cr_assert_eq(core->received.items[tag].packet.tag, tag);
    }
    cr_assert_eq(core->refusals_met, 2);
    simulation_destroy(simulation);
}

Test(port, a_refusal_blocks_only_its_channel) {
    struct simulation *simulation = mock_simulation();
    struct mock *sender = mock_requester(simulation), *receiver = mock_requester(simulation);
    port_connect(&sender->port, &receiver->port);
    mock_refuse(receiver, CHANNEL_REQUEST, 0, 9 * CYCLE);
    mock_send(sender, CYCLE, (struct packet){.kind = PACKET_READ});
    mock_send(sender, 2 * CYCLE, (struct packet){.kind = PACKET_DATA});
    mock_run(simulation);
    cr_assert_eq(receiver->received.items[0].when, 2 * CYCLE);
    cr_assert_eq(receiver->received.items[1].when, 9 * CYCLE);
    cr_assert_eq(receiver->received.items[1].packet.kind, PACKET_READ);
    simulation_destroy(simulation);
}
