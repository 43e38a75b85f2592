#pragma once

#include "noc/noc.h"

/* A 1 GHz mesh with the default routers: 4 cycles a hop and 32-byte flits. */
static inline struct noc_config test_mesh(unsigned width, unsigned height) {
    struct noc_config config;
    param_set_defaults(noc_params, &config);
    config.width = width;
    config.height = height;
    config.frequency = 1000000000;
    return config;
}
