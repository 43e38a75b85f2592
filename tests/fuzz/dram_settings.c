/* Lines of "key=value" for the [dram] section. Whatever is accepted must serve a burst of requests and drain. */
#include "base/memory.h"
#include "dram/dram.h"
#include "kernel/simulation.h"

#include <stdlib.h>
#include <string.h>

enum { REQUESTS = 60 };

struct sender {
    struct component component;
    struct port port;
    uint64_t seed, sent, owed;
};

static void send_more(struct port *port, enum channel channel) {
    static const enum packet_kind kinds[] = {PACKET_READ, PACKET_WRITEBACK, PACKET_WRITE};
    struct sender *sender = CONTAINER_OF(port, struct sender, port);
    for ((void)channel; sender->sent < REQUESTS; sender->sent++) {
        uint64_t bits = mix64(sender->seed + sender->sent);
        struct packet packet = {.kind = kinds[bits % 3], .address = bits >> 8 & 0x1c00c3c0};
        if (!port_send(port, &packet))
            return;
        sender->owed += packet.kind != PACKET_WRITEBACK;
    }
}

static bool take_answer(struct port *port, const struct packet *packet) {
    (void)packet;
    CONTAINER_OF(port, struct sender, port)->owed--;
    return true;
}

static void serve_requests(const struct dram_config *config, uint64_t seed) {
    static const struct component_ops component_ops;
    static const struct port_ops port_ops = {.receive = take_answer, .retry = send_more};
    struct placement placement = {.simulation = simulation_create(1000000000000, 1), .name = "dram"};
    struct dram *dram = dram_create(&placement, config, 64);
    struct sender *sender = component_create(&placement, &component_ops, sizeof *sender);
    struct error error;
    sender->seed = seed;
    port_init(&sender->port, &sender->component, &port_ops, 0);
    port_connect(&sender->port, dram_port(dram));
    simulation_start(placement.simulation);
    send_more(&sender->port, CHANNEL_REQUEST);
    simulation_run(placement.simulation, TICK_NEVER, &error);
    dram_flush(dram);
    simulation_run(placement.simulation, TICK_NEVER, &error);
    if (sender->sent != REQUESTS || sender->owed || simulation_is_busy(placement.simulation))
        abort();
    simulation_destroy(placement.simulation);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct dram_config config;
    struct error error;
    param_set_defaults(dram_params, &config);
    char *text = memcpy(allocate(size + 1, 1), data, size), *rest = text;
    for (char *value; (value = strsep(&rest, "\n"));) {
        const char *key = strsep(&value, "=");
        const struct param *param = param_find(dram_params, key);
        if (param && value)
            param_set(param, &config, key, value, &error);
    }
    free(text);
    if (dram_check(&config, 64, &error))
        serve_requests(&config, size);
    return 0;
}
