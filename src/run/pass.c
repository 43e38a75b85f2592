/* The machine goes back and forth between the untimed walker and the timed core. The core is allowed to read up to a
 * little past its window; when that has drained, and no request is on its way, the walker takes over. Windows that lie
 * close together are timed as one stretch. No simulated time passes while the walker runs. */
#include "run/pass.h"

#include "cpu/core.h"
#include "cpu/functional/cache_only.h"
#include "run/cold_start.h"
#include "run/estimate.h"
#include "run/history.h"

#include <string.h>

enum {
    TAIL = 128, /* read past a window, so that its last instructions do not have the core to themselves */
    WALK_PIECE = 1 << 20,
    STRETCH_CYCLES = 1 << 17,
    DRAIN_CYCLES = 32,
};

struct pass {
    struct component component;
    struct attempt *attempt;
    const struct pass_plan *plan;
    struct core *core; /* NULL in cache-only mode */
    struct estimate *estimate;
    struct counters *measured; /* of the open window */
    struct event edge;
    size_t next, stretch_end; /* numbers of windows */
    bool is_open;
    uint64_t opened_at;
    struct rare_stalls stalls_at_opening;
};

static uint64_t position(const struct pass *pass) {
    return pass->core ? core_committed(pass->core) : cache_only_taken(pass->attempt->machine.driver, 0);
}

static struct rare_stalls stalls_so_far(const struct pass *pass) {
    return pass->core ? core_rare_stalls(pass->core) : (struct rare_stalls){0};
}

static struct signs with_stalls_since(const struct pass *pass, struct rare_stalls before, struct signs signs) {
    struct rare_stalls now = stalls_so_far(pass);
    signs.of[SIGN_PAGE_FAULTS] = now.page_faults - before.page_faults;
    signs.of[SIGN_SYSCALLS] = now.syscalls - before.syscalls;
    return signs;
}

static void note(struct pass *pass, enum window_edge edge) {
    const struct machine *machine = &pass->attempt->machine;
    for (unsigned window = 0; window <= machine->core_count; window++) {
        counters_note(pass->measured, machine, window, edge, component_now(&pass->component));
        attempt_tell_observers(pass->attempt, window, edge);
    }
    pass->is_open = edge == WINDOW_OPENS;
}

static void open_window(struct pass *pass) {
    memset(pass->measured->values, 0, pass->measured->value_count * sizeof *pass->measured->values);
    note(pass, WINDOW_OPENS);
    pass->opened_at = position(pass);
    pass->stalls_at_opening = stalls_so_far(pass);
}

static void close_window(struct pass *pass) {
    note(pass, WINDOW_CLOSES);
    const struct window *window = &pass->plan->windows[pass->next++];
    estimate_add(pass->estimate, pass->measured, position(pass) - pass->opened_at, window->weight,
                 with_stalls_since(pass, pass->stalls_at_opening, window->signs));
}

static void await_edge(struct pass *pass) {
    const struct window *window = &pass->plan->windows[pass->next];
    count_queue_schedule(core_commit_events(pass->core), &pass->edge,
                         window->start + (pass->is_open ? window->length : 0));
}

static void fire(struct component *component, struct event *event) {
    struct pass *pass = (struct pass *)component;
    (void)event;
    (pass->is_open ? close_window : open_window)(pass);
    if (pass->next < pass->stretch_end)
        await_edge(pass);
    else
        simulation_exit(component);
}

/* Goes up to that position with no timing, or to the end of the input. */
static bool walk_to(struct pass *pass, uint64_t end, enum warmth warmth, struct error *error) {
    for (uint64_t at = position(pass); at < end;) {
        uint64_t piece = min_u64(end - at, WALK_PIECE), before = at;
        if (!(pass->core ? core_warm(pass->core, piece, warmth, error)
                         : cache_only_run(pass->attempt->machine.driver, piece, error)) ||
            !attempt_may_go_on(pass->attempt, at = position(pass), error))
            return false;
        if (at < before + piece)
            break;
    }
    return true;
}

static bool run_until_drained(struct pass *pass, struct error *error) {
    struct simulation *simulation = pass->attempt->machine.simulation;
    while (!core_is_drained(pass->core) || simulation_is_busy(simulation)) {
        bool draining = pass->next == pass->stretch_end || core_is_drained(pass->core);
        tick_t period = core_component(pass->core)->period, now = simulation_now(simulation);
        tick_t next = simulation_next_event(simulation),
               from = next == TICK_NEVER || !simulation_is_busy(simulation) ? now : next;
        tick_t limit = (from / period + (draining ? DRAIN_CYCLES : STRETCH_CYCLES)) * period;
        enum stop_reason reason = simulation_run(simulation, limit, error);
        if (reason == STOP_FAILED || (!draining && !attempt_may_go_on(pass->attempt, position(pass), error)))
            return false;
        if (reason == STOP_IDLE)
            simulation_advance(simulation, limit);
    }
    return true;
}

static uint64_t before(uint64_t start, uint64_t distance) {
    return start - min_u64(start, distance);
}

static uint64_t reading_end(const struct window *window) {
    return window->start + window->length + TAIL;
}

/* Times the next window, and those that follow it too closely for the core to stop between them. */
static bool time_stretch(struct pass *pass, struct error *error) {
    const struct pass_plan *plan = pass->plan;
    const struct window *last = &plan->windows[pass->next];
    uint64_t start = before(last->start, plan->lead);
    if (!walk_to(pass, before(start, plan->training), WARM_CACHES, error) ||
        !walk_to(pass, start, WARM_PREDICTORS, error))
        return false;
    while (last + 1 < plan->windows + plan->count &&
           before(last[1].start, plan->lead) <= reading_end(last) + MAX_BLOCK_LENGTH)
        last++;
    pass->stretch_end = (size_t)(last - plan->windows) + 1;
    await_edge(pass);
    core_allow(pass->core, reading_end(last) - position(pass));
    return run_until_drained(pass, error);
}

static bool count_window(struct pass *pass, struct error *error) {
    const struct window *window = &pass->plan->windows[pass->next];
    pass->stretch_end = pass->next + 1;
    if (!walk_to(pass, window->start, WARM_CACHES, error))
        return false;
    open_window(pass);
    if (!walk_to(pass, window->start + window->length, WARM_CACHES, error))
        return false;
    close_window(pass);
    return true;
}

/* Fails if a window lies wholly past the end of the input. */
static bool measure_windows(struct pass *pass, struct error *error) {
    const struct pass_plan *plan = pass->plan;
    while (pass->next < plan->count) {
        if (!(pass->core ? time_stretch : count_window)(pass, error))
            return false;
        if (pass->is_open)
            close_window(pass);
        if (pass->next < pass->stretch_end || position(pass) < reading_end(&plan->windows[pass->next - 1]) - TAIL)
            break;
    }
    if (position(pass) > plan->windows[plan->count - 1].start)
        return true;
    return error_set(error,
                     "%s: it ends after %ju instructions, before the region at instruction %ju; pick regions for "
                     "this trace with `strata simpoint`",
                     pass->attempt->request->inputs->path, (uintmax_t)position(pass),
                     (uintmax_t)plan->windows[plan->count - 1].start);
}

static void note_cold_start(struct attempt *attempt, enum window_edge edge) {
    for (unsigned window = 0; window <= attempt->machine.core_count; window++)
        cold_start_note(attempt, window, edge);
}

static bool make_pass(struct pass *pass, struct error *error) {
    struct attempt *attempt = pass->attempt;
    uint64_t warmup = attempt->request->region.warmup;
    simulation_start(attempt->machine.simulation);
    if (!history_warm_start(attempt, error) ||
        !walk_to(pass, before(warmup, pass->plan->training), WARM_CACHES, error) ||
        !walk_to(pass, warmup, WARM_PREDICTORS, error))
        return false;
    note_cold_start(attempt, WINDOW_OPENS);
    struct rare_stalls of_warmup = stalls_so_far(pass);
    if (!measure_windows(pass, error) || !walk_to(pass, UINT64_MAX, WARM_CACHES, error) ||
        !simulation_is_sound(attempt->machine.simulation, error) ||
        !attempt_check_length(attempt, 0, position(pass), error))
        return false;
    simulation_finish(attempt->machine.simulation);
    note_cold_start(attempt, WINDOW_CLOSES);
    struct run_result *result = attempt->result;
    result->simulated = position(pass);
    struct signs signs = pass->plan->census ? census_total(pass->plan->census) : (struct signs){0};
    estimate_whole(pass->estimate, result->simulated - warmup, with_stalls_since(pass, of_warmup, signs),
                   result->counters, &result->sample);
    return true;
}

bool run_pass(struct attempt *attempt, const struct pass_plan *plan, struct error *error) {
    static const struct component_ops ops = {.fire = fire};
    struct placement placement = {.simulation = attempt->machine.simulation, .name = "run", .instance = NO_INSTANCE};
    struct pass *pass = component_create(&placement, &ops, sizeof *pass);
    pass->attempt = attempt;
    pass->plan = plan;
    pass->core = attempt->machine.cores[0];
    pass->measured = counters_copy(attempt->result->counters);
    pass->estimate = estimate_create(pass->measured, pass->core ? core_component(pass->core)->period : 0);
    event_init(&pass->edge, &pass->component, 0, PRIORITY_STATISTICS);
    bool done = make_pass(pass, error);
    estimate_free(pass->estimate);
    counters_free(pass->measured);
    return done;
}
