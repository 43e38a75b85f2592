/* Hits that a core makes by itself, under a lease. */
#include "cache/rig.h"

/* Loads a line that is present, as a core does. Returns whether its lease was enough. */
static bool hit(const struct column *column, uint64_t address) {
    struct port *port = column->core->port.peer;
    tick_t now = simulation_now(column->simulation);
    if (lease_hit(port->leases, address, CAUSE_LOAD, now))
        return true;
    cr_assert(port->ops->try_hit(port, address, address, 0, CAUSE_LOAD, now));
    return false;
}

/* A, B, E and F share one of two sets. The last hit makes A the newest of four lines, so that E and F push it out of
 * its set but not out of a fully associative cache. If the classifier missed that hit, it would blame capacity. */
Test(leases, a_hit_is_classified_however_full_the_trail_is) {
    enum { A = 0, B = 128, C = 64, D = 192, E = 256, F = 384 };
    static const uint64_t others[] = {B, C, D};
    for (unsigned before = LONGEST_TRAIL - 1; before <= LONGEST_TRAIL + 1; before++) {
        struct column column = COLUMN("size=256 ways=2 ports=0 classify=on");
        for (uint64_t address = A; address <= D; address += 64)
            time_alone(column.core, load_of(address));
        for (unsigned i = 0; i < before; i++)
            cr_assert_eq(hit(&column, others[i % 3]), i != LONGEST_TRAIL);
        cr_assert_eq(hit(&column, A), before != LONGEST_TRAIL);

        time_alone(column.core, load_of(E));
        time_alone(column.core, load_of(F));
        time_alone(column.core, load_of(A));
        cr_assert_eq(reported(column.levels[0], "hits"), before + 1);
        cr_assert_eq(reported(column.levels[0], "conflict_misses"), 1);
        cr_assert_eq(reported(column.levels[0], "capacity_misses"), 0);
        simulation_destroy(column.simulation);
    }
}
