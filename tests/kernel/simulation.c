#include "kernel/timer.h"

#include <criterion/criterion.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

static struct simulation *simulation;
static struct timer *timer;
static struct error error;
static FILE *stream;
static char *text;
static size_t text_size;

static void set_up(void) {
    simulation = mock_simulation();
    timer = timer_add(simulation, 3, 0, 100, 10);
    stream = open_memstream(&text, &text_size);
}

static void clean_up(void) {
    simulation_destroy(simulation);
    fclose(stream);
    free(text);
}

static enum stop_reason run(tick_t limit) {
    enum stop_reason reason = simulation_run(simulation, limit, &error);
    fflush(stream);
    return reason;
}

TestSuite(simulation, .init = set_up, .fini = clean_up);

Test(simulation, stops_at_a_limit_an_exit_and_the_end) {
    timer->exit_at = 5;
    simulation_start(simulation);
    cr_assert(run(300) == STOP_LIMIT && timer->state.fired == 2 && simulation_now(simulation) == 300);
    cr_assert(run(TICK_NEVER) == STOP_EXIT && timer->state.fired == 5 && simulation_now(simulation) == 500);
    cr_assert(run(TICK_NEVER) == STOP_IDLE && timer->state.fired == 10 && simulation_now(simulation) == 1000);
}

Test(simulation, an_exit_takes_effect_a_quantum_later_even_across_runs) {
    timer->exit_at = 2;
    simulation_set_quantum(simulation, 250);
    simulation_start(simulation);
    cr_assert_eq(run(301), STOP_LIMIT);
    cr_assert(run(TICK_NEVER) == STOP_EXIT && timer->state.fired == 4 && simulation_now(simulation) == 450);
}

Test(simulation, a_failure_ends_the_run_at_once) {
    timer->fail_at = 3;
    simulation_start(simulation);
    cr_assert(run(TICK_NEVER) == STOP_FAILED && timer->state.fired == 3);
    cr_assert_str_eq(error.message, "the timer broke");
}

Test(simulation, ticks_become_cycles_as_by_division) {
    const uint64_t period = timer->component.period, last_edge = UINT64_MAX / period * period;
    const tick_t ticks[] = {0, 1, period - 1, period, period + 1, period << 40, last_edge - 1, last_edge, UINT64_MAX};
    for (size_t i = 0; i < COUNT_OF(ticks); i++)
        cr_assert_eq(component_cycles_in(&timer->component, ticks[i]), ticks[i] / period);
    const tick_t first_divided = UINT64_MAX / period;
    for (tick_t tick = first_divided - 2 * period; tick < first_divided + 2 * period; tick++)
        cr_assert_eq(component_cycles_in(&timer->component, tick), tick / period);
}

Test(simulation, clocks_follow_the_resolution) {
    cr_assert_eq(timer->component.period, 625);
    struct simulation *coarse = simulation_create(10000000000, 1);
    struct component *component = &timer_add(coarse, 0, 0, 1, 1)->component;
    cr_assert_eq(component->period, 6);
    cr_assert_eq(component_ticks_from_picoseconds(component, 14160), 142);
    simulation_destroy(coarse);
}

Test(simulation, counted_events_fire_at_their_count) {
    struct timer *watcher = timer_add(simulation, 4, 0, 1, 1);
    count_queue_schedule(&timer->counts, &timer->counted, 7);
    count_queue_schedule(&timer->counts, &watcher->counted, 2);
    cr_assert_eq(timer->counts.due, 2);
    count_queue_deschedule(&timer->counts, &watcher->counted);
    cr_assert_eq(timer->counts.due, 7);
    count_queue_schedule(&timer->counts, &watcher->counted, 4);
    mock_run(simulation);
    cr_assert(watcher->state.counted_at == 400 && timer->state.counted_at == 700);
    cr_assert_eq(timer->counts.due, UINT64_MAX);
}

Test(simulation, destroying_a_component_cancels_its_events) {
    struct timer *doomed = timer_add(simulation, 4, 0, 5000, 10);
    simulation_start(simulation);
    count_queue_schedule(&timer->counts, &doomed->counted, 4);
    message_post(&timer->component, &doomed->component, 9000, TIMER_MESSAGE, 0, NULL);
    component_destroy(&doomed->component);
    cr_assert_eq(timer->counts.due, UINT64_MAX);
    cr_assert(run(TICK_NEVER) == STOP_IDLE && simulation_now(simulation) == 1000);
}

Test(simulation, scheduling_in_the_past_is_a_bug, .signal = SIGABRT) {
    mock_run(simulation);
    fclose(stderr);
    event_schedule(&timer->tick, 999);
}

Test(simulation, the_log_covers_its_flags_and_ticks) {
    simulation_set_debug(simulation,
                         &(struct debug_setup){.flags = 1U << DEBUG_CORE, .log = stream, .start = 300, .end = 500});
    simulation_start(simulation);
    run(TICK_NEVER);
    cr_assert_str_eq(text, "300: timer.3: tick 3\n400: timer.3: tick 4\n");
}

static void note_break(void) {
    fprintf(stream, "break after %lu\n", timer->state.fired);
}

Test(simulation, the_breakpoint_comes_once_before_its_tick) {
    simulation_set_debug(
        simulation,
        &(struct debug_setup){
            .flags = 1U << DEBUG_EVENT, .log = stream, .start = 1000, .break_at = 400, .on_break = note_break});
    simulation_start(simulation);
    run(TICK_NEVER);
    cr_assert_str_eq(text, "break after 3\n1000: timer.3: event 0 fires, payload 0\n");
}

Test(simulation, the_watchdog_ends_a_run_without_progress) {
    timer->goal = UINT64_MAX;
    simulation_set_watchdog(simulation, 1000, stream);
    simulation_start(simulation);
    cr_assert_eq(run(5000), STOP_LIMIT);
    timer->stalled = true;
    cr_assert_eq(run(TICK_NEVER), STOP_FAILED);
    cr_assert(strstr(error.message, "stuck at tick 6000: timer.3"), "%s", error.message);
    cr_assert_str_eq(text, "queue 0 at tick 6000: 1 pending\n  6000: timer.3: event 0, payload 0, priority default\n"
                           "timer.3: busy, progress 49\n  fired 59 times\n");
}

Test(simulation, the_watchdog_sees_work_with_no_event_left) {
    timer->stalled = true;
    simulation_set_watchdog(simulation, 1000000, NULL);
    simulation_start(simulation);
    cr_assert_eq(run(TICK_NEVER), STOP_FAILED);
    cr_assert(strstr(error.message, "no event is left"));
}

Test(simulation, the_watchdog_sees_events_that_never_leave_a_tick) {
    timer->gap = 0;
    timer->goal = UINT64_MAX;
    timer->stalled = true;
    simulation_set_watchdog(simulation, 1000000, NULL);
    simulation_start(simulation);
    cr_assert_eq(run(TICK_NEVER), STOP_FAILED);
    cr_assert(strstr(error.message, "time has stopped"), "%s", error.message);
}

Test(simulation, the_watchdog_allows_a_long_idle_stretch) {
    simulation_set_watchdog(simulation, 200, NULL);
    simulation_start(simulation);
    message_post(&timer->component, &timer->component, UINT64_C(1) << 60, TIMER_MESSAGE, 0, NULL);
    cr_assert_eq(run(TICK_NEVER), STOP_IDLE);
}

Test(simulation, the_self_check_finds_a_moved_event) {
    simulation_start(simulation);
    event_schedule(&timer->counted, 5000);
    cr_assert(simulation_check(simulation, &error));
    timer->counted.when = 50;
    cr_assert_not(simulation_check(simulation, &error));
}

Test(simulation, counts_its_events) {
    simulation_start(simulation);
    event_schedule(&timer->counted, 1000000000);
    event_squash(&timer->counted);
    run(TICK_NEVER);
    struct stat_list stats = {0};
    simulation_add_queue_stats(simulation, &stats);
    cr_assert_eq(stat_list_find(&stats, "events")->count, 10);
    cr_assert_eq(stat_list_find(&stats, "squashed_events")->count, 1);
    cr_assert_eq(timer->state.counted_at, 0);
    stat_list_free(&stats);
}
