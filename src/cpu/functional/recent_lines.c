#include "cpu/functional/recent_lines.h"

#include "base/memory.h"

#include <stdlib.h>

uint32_t repeat_sets_of(const struct port *port) {
    return !port ? 1 : port->ops->repeat_sets ? port->ops->repeat_sets(port) : 0;
}

void recent_init(struct recent_lines *recent, struct port *port, bool warms) {
    struct stamping stamping = port && !warms ? port->ops->stamping(port) : (struct stamping){0};
    recent->mask = stamping.stamps ? RECENT_SETS - 1 : (repeat_sets_of(port) - 1) % RECENT_SETS;
    recent->lent = stamping.stamps;
    recent->clock = stamping.stamps ? stamping.clock : &recent->spare;
    recent->tenants = allocate(stamping.slots, sizeof *recent->tenants);
    recent_empty(recent);
}

void recent_free(struct recent_lines *recent) {
    free(recent->tenants);
}

void recent_empty(struct recent_lines *recent) {
    for (size_t i = 0; i <= recent->mask; i++)
        recent->sets[i] = (struct recent_set){{NO_LINE, NO_LINE, NO_LINE}, &recent->spare};
}

void recent_forget_bytes(struct recent_lines *recent, const struct entrance *to, uint64_t address, uint64_t size) {
    if (!size)
        recent_empty(recent);
    for (uint64_t i = 0; size && to->port && i < lines_spanned(to, address, size - 1); i++)
        recent_enter(recent, (address >> to->line_shift) + i, false, false);
}
