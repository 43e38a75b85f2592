/* The whole of a core, for the files that put its parts together. */
#pragma once

#include "cpu/backend/backend.h"
#include "cpu/core.h"
#include "cpu/functional/functional.h"

struct core {
    struct component component;
    struct backend backend;
    struct frontend frontend;
    struct functional walker; /* zeroed until it first warms */
    struct core_setup setup;
    struct core_reports reports;
    unsigned clock_place;
    uint64_t *signals_seen; /* by thread: the last point that it is known to have passed */
    bool finished;
};

static inline struct core *core_of(const struct component *component) {
    return CONTAINER_OF(component, struct core, component);
}
