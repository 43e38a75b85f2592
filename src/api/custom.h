/* Components that a user of the library adds to a machine. */
#pragma once

#include "run/run.h"

#include <strata/strata.h>

/* A zeroed list is empty. */
struct custom_parts {
    struct custom_part {
        const struct strata_component_definition *definition;
        void *user;
    } * items;
    size_t count, capacity;
};

bool custom_parts_add(struct custom_parts *parts, struct custom_part part, struct error *error);
/* Creates the parts in the machine of the run that it observes. */
struct run_observer custom_parts_observer(struct custom_parts *parts);
