/* A private copy of a loaded plugin, so that each cache or core that uses it has its own globals.
 *
 * The loader shares a file among all who open it, and its namespaces are too few for a many-core machine, so each copy
 * is loaded from a file of its own in memory. The libraries that a plugin links stay shared. */
#pragma once

#include "kernel/component.h"

#include <strata/plugin.h>

/* Loads a copy, which is a part of `owner`'s simulation and is unloaded with it, and calls its `create` and `init`.
 * Returns its hooks. If that fails the run has failed, and the hooks do nothing until that is seen. */
const struct strata_policy *plugin_copy_start(const struct strata_policy *original, struct strata_context *context,
                                              struct component *owner, const char *group);
