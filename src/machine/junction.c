#include "machine/junction.h"

struct junction {
    struct component component;
    unsigned upper_count, lower_count;
    uint32_t line_bytes;
    uint32_t next_retried; /* so that no upper port starves */
    struct port ports[];   /* the upper ones, then the lower */
};

static struct junction *junction_of(const struct port *port) {
    return (struct junction *)port->owner;
}

static struct port *port_towards(struct junction *junction, uint64_t address) {
    return &junction->ports[junction->upper_count + line_home(address / junction->line_bytes, junction->lower_count)];
}

static bool pass_on(struct port *port, const struct packet *packet) {
    return !port_is_blocked(port, packet_channel(packet)) && port_send(port, packet);
}

static bool receive_from_above(struct port *port, const struct packet *packet) {
    struct packet marked = *packet;
    marked.source = port->index;
    return pass_on(port_towards(junction_of(port), packet->address), &marked);
}

static bool receive_from_below(struct port *port, const struct packet *packet) {
    return pass_on(&junction_of(port)->ports[packet->destination], packet);
}

static void retry_those_below(struct port *port, enum channel channel) {
    struct junction *junction = junction_of(port);
    for (unsigned i = 0; i < junction->lower_count; i++)
        port_offer_retry(&junction->ports[junction->upper_count + i], channel);
}

static void retry_those_above(struct port *port, enum channel channel) {
    struct junction *junction = junction_of(port);
    unsigned first = junction->next_retried++;
    for (unsigned i = 0; i < junction->upper_count; i++)
        port_offer_retry(&junction->ports[(first + i) % junction->upper_count], channel);
}

static bool never_hits(struct port *port, uint64_t address, uint64_t virtual_address, uint64_t pc,
                       enum packet_cause cause, tick_t when) {
    (void)port, (void)address, (void)pc, (void)cause, (void)virtual_address, (void)when;
    return false;
}

static void pass_functional(struct port *port, struct packet *packet) {
    struct port *memory = port_towards(junction_of(port), packet->address)->peer;
    memory->ops->functional(memory, packet);
}

void junction_connect(const struct placement *placement, struct port *const *upper, unsigned upper_count,
                      struct port *const *lower, unsigned lower_count, uint32_t line_bytes) {
    static const struct component_ops ops = {0};
    static const struct port_ops upper_ops = {.receive = receive_from_above,
                                              .retry = retry_those_below,
                                              .try_hit = never_hits,
                                              .functional = pass_functional};
    static const struct port_ops lower_ops = {.receive = receive_from_below, .retry = retry_those_above};
    unsigned count = upper_count + lower_count;
    struct junction *junction = component_create(placement, &ops, sizeof *junction + count * sizeof(struct port));
    junction->upper_count = upper_count;
    junction->lower_count = lower_count;
    junction->line_bytes = line_bytes;
    component_keep(&junction->component, &junction->next_retried, sizeof junction->next_retried);
    for (unsigned i = 0; i < count; i++) {
        port_init(&junction->ports[i], &junction->component, i < upper_count ? &upper_ops : &lower_ops, i);
        junction->ports[i].line_bytes = line_bytes;
        port_connect(&junction->ports[i], i < upper_count ? upper[i] : lower[i - upper_count]);
    }
}
