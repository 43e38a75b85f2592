#include "cpu/sync.h"

enum { NEWS_OF_POINT, NEWS_OF_LEAVING };

static const struct core *core_of_thread(const struct core *core, uint64_t thread) {
    return core->setup.team[thread % core->setup.team_size];
}

bool sync_can_pass(const struct core *core, uint64_t thread, uint64_t point) {
    /* Threads that share a core run in recorded order anyway. */
    return core_of_thread(core, thread) == core || core->signals_seen[thread % TRACE_MAX_THREADS] >= point;
}

static void tell_team(struct core *core, uint16_t news, uint64_t thread, uint64_t point) {
    tick_t when = component_now(&core->component) + core_message_latency(core);
    for (unsigned i = 0; i < core->setup.team_size; i++)
        if (core->setup.team[i] != core)
            message_post(&core->component, &core->setup.team[i]->component, when, news, (uint32_t)thread,
                         &(struct packet){.address = point});
}

void sync_signal(struct core *core, uint64_t thread, uint64_t point) {
    tell_team(core, NEWS_OF_POINT, thread, point);
}

void sync_signal_at_once(struct core *core, uint64_t thread, uint64_t point) {
    for (unsigned i = 0; core->setup.team && i < core->setup.team_size; i++)
        core->setup.team[i]->signals_seen[thread % TRACE_MAX_THREADS] = point;
}

void sync_leave(struct core *core) {
    for (unsigned first_thread = 0; core->setup.team && first_thread < core->setup.team_size; first_thread++)
        if (core_of_thread(core, first_thread) == core)
            tell_team(core, NEWS_OF_LEAVING, first_thread, 0);
}

void sync_receive(struct core *core, const struct event *message) {
    if (message->kind == NEWS_OF_POINT)
        core->signals_seen[message->payload % TRACE_MAX_THREADS] = message_packet(message)->address;
    else
        for (unsigned thread = message->payload; thread < TRACE_MAX_THREADS; thread += core->setup.team_size)
            core->signals_seen[thread] = UINT64_MAX;
    core_wake(core);
}
