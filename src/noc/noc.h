/* The on-chip network: a mesh or a crossbar. Models attach at nodes, each through an endpoint with a port.
 *
 * The network sets a packet's `source` to the endpoint that sent it, and delivers it to the endpoint `destination`. It
 * keeps no order between packets. Requests, requests marked PACKET_FROM_SHARED, snoops and responses each have a
 * virtual network, so none waits for another's receiver. It never delivers from inside a call made to it, except on
 * the functional path, which it passes straight through. */
#pragma once

#include "base/param.h"
#include "kernel/port.h"

enum noc_topology { NOC_MESH, NOC_CROSSBAR };
enum { NOC_MAX_SIDE = 32, NOC_MAX_NODES = NOC_MAX_SIDE * NOC_MAX_SIDE, NOC_MAX_ENDPOINTS = 4096 };

struct noc_config {
#define PARAM PARAM_FIELD
#include "noc/params.def"
#undef PARAM
};
extern const struct param noc_params[];

/* Replaces a width or height of 0 by the least that gives `tiles` nodes, as near a square as may be. */
void noc_config_fit(struct noc_config *config, unsigned tiles);
/* Checks what the rows' limits cannot, after fitting. `section` names the keys in the error. */
bool noc_config_check(const struct noc_config *config, const char *section, struct error *error);

/* The node in column x and row y is y * width + x. */
static inline unsigned noc_node_count(const struct noc_config *config) {
    return config->width * config->height;
}

struct noc;

/* Creates a component "noc" for each node, with its statistics; the simulation owns it all. `partitions` gives each
 * node's partition, which is also that of whatever attaches there; NULL puts all in partition 0. */
struct noc *noc_create(struct simulation *simulation, const struct noc_config *config, const unsigned *partitions);
/* Connects a model's port to a new endpoint. Endpoints are numbered from 0, in the order of these calls. */
unsigned noc_attach(struct noc *noc, unsigned node, struct port *port);
struct component *noc_component(struct noc *noc, unsigned node);
/* The least time that anything takes from one node to another, which bounds the quantum. */
tick_t noc_least_latency(const struct noc *noc);
