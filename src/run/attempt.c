#include "run/attempt.h"

#include "cache/cache.h"
#include "run/cold_start.h"

void attempt_tell_observers(struct attempt *attempt, unsigned window, enum window_edge edge) {
    for (const struct run_observer *observer = attempt->request->observers; observer; observer = observer->next) {
        void (*tell)(void *, unsigned) = edge == WINDOW_OPENS ? observer->region_begins : observer->region_ends;
        if (tell && window < max_u64(attempt->machine.core_count, 1))
            tell(observer->context, window);
    }
}

void attempt_note(struct attempt *attempt, unsigned window, enum window_edge edge, tick_t now) {
    const struct machine *machine = &attempt->machine;
    counters_note(attempt->result->counters, machine, window, edge, now);
    cold_start_note(attempt, window, edge);
    for (size_t i = 0; edge == WINDOW_OPENS && i < machine->cache_count; i++)
        if (machine_core_of(machine, cache_component(machine->caches[i])) == window)
            cache_start_measuring(machine->caches[i]);
    attempt_tell_observers(attempt, window, edge);
}

void attempt_note_requests(struct attempt *attempt, unsigned core, enum window_edge edge) {
    const struct machine *machine = &attempt->machine;
    counters_note_requests(attempt->result->counters, machine, core, edge);
    for (size_t i = 0; edge == WINDOW_OPENS && i < machine->cache_count; i++)
        cache_start_measuring_core(machine->caches[i], core);
}

void attempt_note_all(struct attempt *attempt, enum window_edge edge, tick_t now) {
    for (unsigned window = 0; window <= attempt->machine.core_count; window++)
        attempt_note(attempt, window, edge, now);
}

void attempt_note_pause(struct attempt *attempt, enum window_edge edge, tick_t now) {
    for (unsigned window = 0; window <= attempt->machine.core_count; window++) {
        counters_note(attempt->result->counters, &attempt->machine, window, edge, now);
        if (attempt->sampler.stretch)
            counters_note(attempt->sampler.stretch, &attempt->machine, window, edge, now);
        cold_start_note(attempt, window, edge);
        attempt_tell_observers(attempt, window, edge);
    }
}

bool attempt_may_go_on(struct attempt *attempt, uint64_t units, struct error *error) {
    const struct trace_source *source = attempt->feeds.sources[0];
    uint64_t length = 0;
    for (unsigned input = 0; input < attempt->request->input_count; input++)
        length += attempt->feeds.lengths[input];
    double share = length ? (double)units / (double)length : source->ops->progress ? source->ops->progress(source) : 0;
    return run_may_go_on(attempt->request, units, share < 1 ? share : 1, error);
}

bool attempt_check_length(struct attempt *attempt, unsigned input, uint64_t units, struct error *error) {
    const struct region *region = &attempt->request->region;
    const char *name = attempt->request->inputs[input].path;
    if (units <= region->warmup)
        return error_set(error, "%s: it ends before any instruction is counted%s", name,
                         region->skip || region->warmup ? "; lower --skip or --warmup" : "");
    if (units - region->warmup < region->limit)
        warnings_add(&attempt->result->warnings, "%s ended before the region did: %ju of %ju instructions were counted",
                     name, (uintmax_t)(units - region->warmup), (uintmax_t)region->limit);
    return true;
}
