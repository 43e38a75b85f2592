/* A private copy of a loaded plugin, so that each cache or core that uses it has its own globals.
 *
 * The loader shares a file among all who open it, and its namespaces are too few for a many-core machine, so each copy
 * is loaded from a file of its own in memory. The libraries that a plugin links stay shared. */
#pragma once

#include "kernel/component.h"

#include <strata/plugin.h>

struct plugin_copy;

/* The copy is a part of `owner`'s simulation, and is unloaded with it. Returns NULL, having failed the run, if it
 * cannot be made. */
struct plugin_copy *plugin_copy_create(const struct strata_policy *original, struct component *owner,
                                       const char *group);
const struct strata_policy *plugin_copy_policy(const struct plugin_copy *copy);
/* Call it after the policy's `init`. A restore repeats all up to here, and is refused if the plugin has kept any state
 * of its own since. */
void plugin_copy_note_start(struct plugin_copy *copy);
