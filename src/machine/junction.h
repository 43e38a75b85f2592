/* Joins several ports to the memory controllers in a machine with no network. It takes no time and holds nothing: a
 * packet is passed on within the call that brought it, and a refusal and its retry are passed back the same way. */
#pragma once

#include "kernel/port.h"

/* Lines are spread over the lower ports by line_home. */
void junction_connect(const struct placement *placement, struct port *const *upper, unsigned upper_count,
                      struct port *const *lower, unsigned lower_count, uint32_t line_bytes);
