#include "support/mock.h"

#include "base/memory.h"

#include <stdlib.h>

enum { SEND, ANSWER, START_REFUSING, STOP_REFUSING };

static void log_packet(struct mock *mock, struct packet_log *log, const struct packet *packet) {
    APPEND(log->items, log->count, log->capacity) = (struct timed_packet){component_now(&mock->component), *packet};
}

static void send_waiting(struct port *port, enum channel channel) {
    struct mock *mock = CONTAINER_OF(port, struct mock, port);
    while (mock->next_waiting[channel] < mock->waiting[channel].count && !port_is_blocked(port, channel)) {
        struct packet packet = mock->waiting[channel].items[mock->next_waiting[channel]].packet;
        if (!port_send(port, &packet)) {
            mock->refusals_met++;
            return;
        }
        mock->next_waiting[channel]++;
        mock->component.progress++;
        log_packet(mock, &mock->sent, &packet);
    }
}

static void turn_into_answer(const struct mock *mock, struct packet *packet) {
    bool snoop = packet_channel(packet) == CHANNEL_SNOOP;
    packet->kind = snoop ? PACKET_SNOOP_ACK : PACKET_DATA;
    packet->destination = packet->source;
    packet->data_bytes = snoop ? 0 : packet->size;
    if (!snoop) {
        packet->level = mock->level;
        packet->state = mock->state;
    }
}

static bool answers(const struct mock *mock, const struct packet *packet) {
    if (packet_channel(packet) == CHANNEL_SNOOP)
        return mock->answers_snoops;
    return mock->answers_requests && packet_channel(packet) == CHANNEL_REQUEST && packet->kind != PACKET_WRITEBACK;
}

static bool receive(struct port *port, const struct packet *packet) {
    struct mock *mock = CONTAINER_OF(port, struct mock, port);
    enum channel channel = packet_channel(packet);
    if (mock->refusing[channel] ||
        (channel == CHANNEL_REQUEST && mock->capacity && mock->unanswered >= mock->capacity)) {
        mock->refusals_given++;
        return false;
    }
    log_packet(mock, &mock->received, packet);
    if (answers(mock, packet)) {
        struct packet answer = *packet;
        turn_into_answer(mock, &answer);
        mock->unanswered += channel == CHANNEL_REQUEST;
        tick_t when = component_now(port->owner) + max_u64(mock->latency, 1);
        message_post(port->owner, port->owner, when, channel == CHANNEL_REQUEST ? ANSWER : SEND, 0, &answer);
    }
    if (mock->on_receive)
        mock->on_receive(mock, packet);
    return true;
}

static bool never_hits(struct port *port, uint64_t address, uint64_t virtual_address, uint64_t pc,
                       enum packet_cause cause, tick_t when) {
    (void)port, (void)address, (void)pc, (void)cause, (void)virtual_address, (void)when;
    return false;
}

static void functional(struct port *port, struct packet *packet) {
    struct mock *mock = CONTAINER_OF(port, struct mock, port);
    log_packet(mock, &mock->functional, packet);
    if (answers(mock, packet))
        turn_into_answer(mock, packet);
}

static void fire(struct component *component, struct event *event) {
    struct mock *mock = (struct mock *)component;
    if (event->kind == START_REFUSING) {
        mock->refusing[event->payload]++;
    } else if (event->kind == STOP_REFUSING) {
        mock->refusing[event->payload]--;
        port_offer_retry(&mock->port, event->payload);
    } else {
        enum channel channel = packet_channel(message_packet(event));
        log_packet(mock, &mock->waiting[channel], message_packet(event));
        send_waiting(&mock->port, channel);
        if (event->kind == ANSWER) {
            mock->unanswered--;
            port_offer_retry(&mock->port, CHANNEL_REQUEST);
        }
    }
}

static bool busy(const struct component *component) {
    const struct mock *mock = (const struct mock *)component;
    for (int channel = 0; channel < CHANNEL_COUNT; channel++)
        if (mock->next_waiting[channel] < mock->waiting[channel].count)
            return true;
    return mock->unanswered;
}

static void destroy(struct component *component) {
    struct mock *mock = (struct mock *)component;
    free(mock->received.items);
    free(mock->sent.items);
    free(mock->functional.items);
    for (int channel = 0; channel < CHANNEL_COUNT; channel++)
        free(mock->waiting[channel].items);
}

struct simulation *mock_simulation(void) {
    return simulation_create(1000000000000, 1);
}

struct placement mock_placement(struct simulation *simulation, const char *name) {
    return (struct placement){.simulation = simulation, .name = name, .instance = NO_INSTANCE, .frequency = 1000000000};
}

void mock_resume(struct simulation *simulation) {
    struct error error;
    enum stop_reason reason;
    do
        reason = simulation_run(simulation, TICK_NEVER, &error);
    while (reason == STOP_EXIT);
    if (reason == STOP_FAILED) {
        fprintf(stderr, "%s\n", error.message);
        abort();
    }
}

void mock_run(struct simulation *simulation) {
    simulation_start(simulation);
    mock_resume(simulation);
}

struct mock *mock_create(const struct placement *placement) {
    static const struct component_ops ops = {.fire = fire, .busy = busy, .destroy = destroy};
    static const struct port_ops port_ops = {
        .receive = receive, .retry = send_waiting, .try_hit = never_hits, .functional = functional};
    struct mock *mock = component_create(placement, &ops, sizeof *mock);
    port_init(&mock->port, &mock->component, &port_ops, 0);
    mock->port.line_bytes = 64;
    mock->level = LEVEL_MEMORY;
    mock->state = LINE_EXCLUSIVE;
    return mock;
}

struct mock *mock_requester(struct simulation *simulation) {
    struct placement placement = mock_placement(simulation, "requester");
    return mock_create(&placement);
}

struct mock *mock_memory(struct simulation *simulation, tick_t latency) {
    struct placement placement = mock_placement(simulation, "memory");
    struct mock *mock = mock_create(&placement);
    mock->answers_requests = true;
    mock->latency = latency;
    return mock;
}

void mock_send(struct mock *mock, tick_t when, struct packet packet) {
    message_post(&mock->component, &mock->component, when, SEND, 0, &packet);
}

void mock_refuse(struct mock *mock, enum channel channel, tick_t start, tick_t end) {
    if (start <= component_now(&mock->component))
        mock->refusing[channel]++;
    else
        message_post(&mock->component, &mock->component, start, START_REFUSING, channel, NULL);
    message_post(&mock->component, &mock->component, end, STOP_REFUSING, channel, NULL);
}
