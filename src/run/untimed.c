/* Takes a machine through a region in cache-only mode. */
#include "cpu/functional/cache_only.h"
#include "run/history.h"

enum { PIECE = 1 << 20 };

static uint64_t units_taken(const struct attempt *attempt) {
    uint64_t units = 0;
    for (unsigned input = 0; input < attempt->request->input_count; input++)
        units += cache_only_taken(attempt->machine.driver, input);
    return units;
}

static bool cross_gap(struct attempt *attempt, struct error *error) {
    bool counting = units_taken(attempt) >= attempt->request->region.warmup;
    if (counting)
        attempt_note_pause(attempt, WINDOW_CLOSES, 0);
    bool done = history_warm_gap(attempt, error);
    if (counting)
        attempt_note_pause(attempt, WINDOW_OPENS, 0);
    return done;
}

/* Takes up to `units` from each input. */
static bool take(struct attempt *attempt, uint64_t units, struct error *error) {
    while (units && !cache_only_ended(attempt->machine.driver)) {
        if (units_taken(attempt) == history_next_gap(attempt) && !cross_gap(attempt, error))
            return false;
        uint64_t piece = min_u64(units, PIECE / attempt->request->input_count);
        piece = min_u64(piece, history_next_gap(attempt) - units_taken(attempt));
        if (!cache_only_run(attempt->machine.driver, piece, error) ||
            !attempt_may_go_on(attempt, units_taken(attempt), error))
            return false;
        units -= piece;
    }
    return true;
}

static bool take_counted(struct attempt *attempt, struct error *error) {
    const struct series *series = &attempt->result->series;
    for (bool sampling = series->interval; sampling; sampling = sampler_take(&attempt->sampler, 0)) {
        if (!take(attempt, divide_up(series->interval, attempt->request->input_count), error))
            return false;
        if (cache_only_ended(attempt->machine.driver))
            break;
    }
    return take(attempt, UINT64_MAX, error);
}

bool run_without_timing(struct attempt *attempt, struct error *error) {
    struct machine *machine = &attempt->machine;
    simulation_start(machine->simulation);
    if (!history_warm_start(attempt, error) || !take(attempt, attempt->request->region.warmup, error))
        return false;
    attempt_note_all(attempt, WINDOW_OPENS, 0);
    sampler_begin(&attempt->sampler, 0);
    if (!take_counted(attempt, error))
        return false;
    cache_only_finish(machine->driver);
    if (!simulation_is_sound(machine->simulation, error))
        return false;
    simulation_finish(machine->simulation);
    attempt_note_all(attempt, WINDOW_CLOSES, 0);
    sampler_end(&attempt->sampler, 0, &attempt->result->warnings);
    for (unsigned input = 0; input < attempt->request->input_count; input++)
        if (!attempt_check_length(attempt, input, cache_only_taken(machine->driver, input), error))
            return false;
    attempt->result->simulated = units_taken(attempt);
    return true;
}
