#include "run/shared_pages.h"

#include "cpu/core.h"
#include "run/history.h"
#include "run/views.h"

static bool any_core_faults(const struct machine *machine) {
    bool faults = false;
    for (unsigned core = 0; core < machine->core_count; core++)
        faults |= mmu_takes_faults(core_mmu(machine->cores[core]));
    return faults;
}

/* All that runs, and all that warms the machine before it. */
static bool read_touches(struct attempt *attempt, struct trace_source *source, struct error *error) {
    uint64_t end = history_units_before(attempt) + attempt->feeds.lengths[0], units = 0;
    for (struct batch batch = {0}; units < end && batch.marker.kind != MARKER_END;) {
        if (!run_may_go_on(attempt->request, 0, 0, error) || !trace_next(source, &batch, error))
            return false;
        first_touchers_add(&attempt->touchers, &batch, batch.thread % attempt->feeds.count);
        units += batch_units(&source->info, &batch);
    }
    return true;
}

bool shared_pages_assign(struct attempt *attempt, struct error *error) {
    const struct machine *machine = &attempt->machine;
    if (attempt->feeds.kind != FEED_THREADS || machine->driver || !any_core_faults(machine))
        return true;
    attempt->touchers.page_bits = core_mmu(machine->cores[0])->page_bits;
    for (unsigned core = 0; core < machine->core_count; core++)
        mmu_share_faults(core_mmu(machine->cores[core]), &attempt->touchers);
    struct trace_source *source = attempt->history ? run_input_open(attempt->request, 0, NULL, error)
                                                   : feeds_open_all_threads(&attempt->feeds, error);
    bool done = source && read_touches(attempt, source, error);
    trace_close(source);
    return done;
}
