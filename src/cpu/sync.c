#include "cpu/sync.h"

#include "cpu/internal.h"

enum { NEWS_OF_POINT, NEWS_OF_LEAVING };

static const struct core *core_of_thread(const struct core *core, uint64_t thread) {
    return core->setup.team[thread % core->setup.team_size];
}

bool sync_can_pass(const struct component *component, struct marker marker) {
    const struct core *core = core_of(component);
    /* Threads that share a core run in recorded order anyway. */
    return marker.kind != MARKER_WAIT || core_of_thread(core, marker.thread) == core ||
           core->signals_seen[marker.thread % TRACE_MAX_THREADS] >= marker.value;
}

static void tell_team(struct core *core, uint16_t news, uint64_t thread, uint64_t point) {
    tick_t when = component_now(&core->component) + core_message_latency(core);
    for (unsigned i = 0; i < core->setup.team_size; i++)
        if (core->setup.team[i] != core)
            message_post(&core->component, &core->setup.team[i]->component, when, news, (uint32_t)thread,
                         &(struct packet){.address = point});
}

/* Nobody waits any longer for the threads of a core that has finished. */
static void finish(struct core *core) {
    DEBUG_LOG(&core->component, DEBUG_CORE, "finished");
    core->finished = true;
    for (unsigned first_thread = 0; core->setup.team && first_thread < core->setup.team_size; first_thread++)
        if (core_of_thread(core, first_thread) == core)
            tell_team(core, NEWS_OF_LEAVING, first_thread, 0);
    if (core->setup.on_finish)
        core->setup.on_finish(core->setup.context, core);
}

void sync_pass(struct component *component, struct marker marker) {
    if (marker.kind == MARKER_SIGNAL)
        tell_team(core_of(component), NEWS_OF_POINT, marker.thread, marker.value);
    else if (marker.kind == MARKER_END)
        finish(core_of(component));
}

void sync_pass_at_once(struct component *component, struct marker marker) {
    const struct core *core = core_of(component);
    for (unsigned i = 0; marker.kind == MARKER_SIGNAL && i < core->setup.team_size; i++)
        core->setup.team[i]->signals_seen[marker.thread % TRACE_MAX_THREADS] = marker.value;
}

void sync_receive(struct component *component, const struct event *message) {
    struct core *core = core_of(component);
    if (message->kind == NEWS_OF_POINT)
        core->signals_seen[message->payload % TRACE_MAX_THREADS] = message_packet(message)->address;
    else
        for (unsigned thread = message->payload; thread < TRACE_MAX_THREADS; thread += core->setup.team_size)
            core->signals_seen[thread] = UINT64_MAX;
    backend_wake(&core->backend);
}
