/* The controller as a component. It wakes only when the outside could notice: for an answer, or for the next command
 * while it owes a retry. Commands in between are caught up with, in order, on waking or before a request is taken. */
#include "dram/dram.h"

#include "dram/channel.h"
#include "dram/devices.h"
#include "dram/plugins.h"
#include "kernel/simulation.h"

#include <assert.h>

static const uint64_t PICOSECONDS_PER_SECOND = 1000000000000;

struct dram {
    struct component component;
    struct port port;
    struct event wake;
    bool serving; /* inside a call to the peer, which may call back */
    struct {
        uint32_t channel, direction;
    } refused;
    uint64_t period_picoseconds;
    struct dram_shared shared;
    struct dram_channel channels[];
};

static struct dram *dram_of(const struct component *component) {
    return CONTAINER_OF(component, struct dram, component);
}

/* The last clock that has begun. */
static uint64_t current_cycle(const struct dram *dram) {
    return component_cycles_in(&dram->component, component_now(&dram->component));
}

static void catch_up(struct dram *dram, uint64_t cycle) {
    for (uint32_t i = 0; i < dram->shared.spec.channels; i++)
        if (dram->channels[i].state.next <= cycle)
            channel_run(&dram->channels[i], cycle);
}

static tick_t first_due(const struct dram_channel *channel, const struct request_list *answers) {
    return answers->length ? channel->requests[answers->head].time : TICK_NEVER;
}

static bool has_work(const struct channel_state *state) {
    return state->unserved[LIST_READS] || (state->flushing && state->unserved[LIST_WRITES]);
}

/* From a read command to its answer. */
static tick_t least_read_time(const struct dram *dram) {
    const uint32_t *clocks = dram->shared.spec.clocks;
    return (clocks[DRAM_cl] + clocks[DRAM_burst]) * dram->component.period + dram->shared.read_latency;
}

static tick_t channel_wake_time(const struct dram *dram, const struct dram_channel *channel) {
    const struct channel_state *state = &channel->state;
    tick_t wake = TICK_NEVER, period = dram->component.period;
    bool owes_retry = dram->port.refused && dram->refused.channel == channel->index;
    bool watched = dram->component.debug_flags & 1U << DEBUG_DRAM;
    uint32_t reads = state->unserved[LIST_READS], writes = state->unserved[LIST_WRITES];
    if (state->next != CYCLE_NEVER && (reads || (writes && (owes_retry || state->flushing)))) {
        wake = state->next * period;
        if (!owes_retry && !watched && !(state->flushing && writes))
            wake += least_read_time(dram);
    }
    if (port_is_blocked(&dram->port, CHANNEL_RESPONSE))
        return wake;
    return min_u64(wake, min_u64(first_due(channel, &state->read_answers), first_due(channel, &state->early_answers)));
}

static tick_t wake_time(const struct dram *dram) {
    tick_t wake = TICK_NEVER;
    for (uint32_t i = 0; i < dram->shared.spec.channels; i++)
        wake = min_u64(wake, channel_wake_time(dram, &dram->channels[i]));
    return max_u64(wake, component_now(&dram->component));
}

static void wake_by(struct dram *dram, tick_t when) {
    if (when != TICK_NEVER && (!event_is_scheduled(&dram->wake) || when < dram->wake.when))
        event_reschedule(&dram->wake, when);
}

static void make_answer(const struct dram *dram, struct packet *packet) {
    packet->data_bytes = packet_writes(packet) ? 0 : dram->port.line_bytes;
    packet->kind = PACKET_DATA;
    packet->level = LEVEL_MEMORY;
    packet->state = LINE_EXCLUSIVE;
    packet->destination = packet->source;
}

/* Sends the answer that has been due longest, if any is due and the peer takes it. */
static bool send_answer(struct dram *dram) {
    struct dram_channel *from = NULL;
    struct request_list *answers = NULL;
    tick_t earliest = component_now(&dram->component) + 1;
    for (struct dram_channel *at = dram->channels; at < dram->channels + dram->shared.spec.channels; at++) {
        tick_t read = first_due(at, &at->state.read_answers), early = first_due(at, &at->state.early_answers);
        if (min_u64(read, early) < earliest) {
            earliest = min_u64(read, early);
            from = at;
            answers = read <= early ? &at->state.read_answers : &at->state.early_answers;
        }
    }
    if (!from || port_is_blocked(&dram->port, CHANNEL_RESPONSE))
        return false;
    struct packet answer = from->packets[answers->head];
    make_answer(dram, &answer);
    if (!port_send(&dram->port, &answer))
        return false;
    channel_release(from, list_pop(from, answers));
    dram->component.progress++;
    return true;
}

/* Does all that is due now, and returns when to come back. */
static tick_t serve(struct dram *dram) {
    dram->serving = true;
    catch_up(dram, current_cycle(dram));
    while (send_answer(dram))
        ;
    if (dram->port.refused && channel_has_room(&dram->channels[dram->refused.channel], dram->refused.direction))
        port_offer_retry(&dram->port, CHANNEL_REQUEST);
    dram->serving = false;
    return wake_time(dram);
}

/* While a retry is owed, goes through the clocks before anything else can happen with no more than the channel's
 * own work for each. Returns the tick at which to serve next. */
static tick_t run_towards_room(struct dram *dram, tick_t next) {
    struct dram_channel *channel = &dram->channels[dram->refused.channel];
    const struct channel_state *state = &channel->state;
    tick_t period = dram->component.period;
    if (dram->shared.spec.channels > 1 || dram->component.debug_flags || next != state->next * period)
        return next;
    tick_t answer = min_u64(first_due(channel, &state->read_answers), first_due(channel, &state->early_answers));
    tick_t limit = min_u64(min_u64(answer, next + least_read_time(dram)), dram->component.queue->horizon - 1);
    return next <= limit ? channel_run_until_room(channel, limit / period, dram->refused.direction) * period : next;
}

static void fire(struct component *component, struct event *event) {
    (void)event;
    struct dram *dram = dram_of(component);
    tick_t next;
    do {
        next = serve(dram);
        next = dram->port.refused ? run_towards_room(dram, next) : next;
    } while (queue_advance_in_place(component->queue, next));
    wake_by(dram, next);
}

static bool is_access(const struct packet *packet) {
    return packet->kind == PACKET_READ || packet->kind == PACKET_READ_EXCLUSIVE || packet_writes(packet);
}

static bool receive(struct port *port, const struct packet *packet) {
    struct dram *dram = dram_of(port->owner);
    const struct dram_spec *spec = &dram->shared.spec;
    if (!is_access(packet))
        return true;
    uint64_t address = packet->address, cycle = current_cycle(dram);
    if (spec->controllers > 1)
        address = (address >> spec->line_shift) / spec->controllers << spec->line_shift;
    struct dram_location location = dram_locate(&spec->mapping, address);
    struct dram_channel *channel = &dram->channels[location.channel];
    if (channel->state.next <= cycle)
        channel_run(channel, cycle);
    bool accepted = channel_has_room(channel, packet_writes(packet));
    if (accepted) {
        channel_accept(channel, packet, location, cycle);
    } else {
        COUNTERS_FOR(port->owner, &dram->shared.stats, packet->core)->refusals++;
        dram->refused.channel = location.channel;
        dram->refused.direction = packet_writes(packet);
        port->refused |= 1U << CHANNEL_REQUEST;
    }
    if (!dram->serving)
        wake_by(dram, max_u64(channel_wake_time(dram, channel), component_now(port->owner)));
    return accepted;
}

static void retry(struct port *port, enum channel channel) {
    (void)channel;
    struct dram *dram = dram_of(port->owner);
    if (!dram->serving)
        wake_by(dram, serve(dram));
}

static void functional(struct port *port, struct packet *packet) {
    struct dram *dram = dram_of(port->owner);
    if (!is_access(packet))
        return;
    struct dram_stats *stats = COUNTERS_FOR(port->owner, &dram->shared.stats, packet->core);
    *(packet_writes(packet) ? &stats->writes : &stats->reads) += 1;
    make_answer(dram, packet);
}

static void settle(struct component *component) {
    struct dram *dram = dram_of(component);
    struct dram_stats *stats = &dram->shared.stats;
    uint64_t cycle = current_cycle(dram);
    catch_up(dram, cycle);
    stats->channel_picoseconds +=
        (cycle - dram->channels[0].state.accounted) * dram->shared.spec.channels * dram->period_picoseconds;
    for (uint32_t i = 0; i < dram->shared.spec.channels; i++)
        devices_account(&dram->channels[i], cycle);
}

/* Writes that wait for company are not work until the controller is flushed. */
static bool busy(const struct component *component) {
    const struct dram *dram = dram_of(component);
    for (uint32_t i = 0; i < dram->shared.spec.channels; i++) {
        const struct channel_state *state = &dram->channels[i].state;
        if (has_work(state) || state->read_answers.length || state->early_answers.length)
            return true;
    }
    return false;
}

static void dump(const struct component *component, FILE *stream) {
    const struct dram *dram = dram_of(component);
    for (uint32_t i = 0; i < dram->shared.spec.channels; i++)
        channel_dump(&dram->channels[i], stream);
}

static const struct component_ops component_ops = {.fire = fire, .settle = settle, .busy = busy, .dump = dump};
static const struct port_ops port_ops = {.receive = receive, .retry = retry, .functional = functional};

bool dram_check(const struct dram_config *config, uint32_t line_bytes, struct error *error) {
    struct dram_spec spec;
    return dram_spec_build(&spec, config, line_bytes, error);
}

struct dram *dram_create(const struct placement *placement, const struct dram_config *config, uint32_t line_bytes) {
    struct dram_spec spec;
    struct error error;
    bool valid = dram_spec_build(&spec, config, line_bytes, &error);
    assert(valid && "dram_check comes first");
    (void)valid;
    struct placement clocked = *placement;
    clocked.frequency = PICOSECONDS_PER_SECOND / spec.tck;
    struct dram *dram =
        component_create(&clocked, &component_ops, sizeof *dram + spec.channels * sizeof(struct dram_channel));
    struct component *component = &dram->component;
    struct dram_shared *shared = &dram->shared;
    dram->period_picoseconds =
        component->period * PICOSECONDS_PER_SECOND / simulation_ticks_per_second(placement->simulation);
    shared->spec = spec;
    shared->component = component;
    shared->early_latency = max_u64(component_ticks_from_picoseconds(component, config->frontend_latency), 1);
    shared->read_latency =
        component_ticks_from_picoseconds(component, config->frontend_latency + config->backend_latency);
    port_init(&dram->port, component, &port_ops, 0);
    dram->port.line_bytes = line_bytes;
    event_init(&dram->wake, component, 0, PRIORITY_DEFAULT);
    component_keep(component, &dram->refused, sizeof dram->refused);
    component_add_stats(component, placement->name, &dram_stat_table, &shared->stats);
    if (spec.has_energy)
        component_add_stats(component, placement->name, &dram_energy_table, &shared->energy);
    for (uint32_t i = 0; i < spec.channels; i++)
        channel_init(&dram->channels[i], shared, i);
    return dram;
}

struct port *dram_port(struct dram *dram) {
    return &dram->port;
}

void dram_flush(struct dram *dram) {
    uint64_t cycle = current_cycle(dram);
    catch_up(dram, cycle);
    for (uint32_t i = 0; i < dram->shared.spec.channels; i++)
        channel_flush(&dram->channels[i], cycle);
    if (!dram->serving)
        wake_by(dram, wake_time(dram));
}

unsigned dram_channel_count(const struct dram *dram) {
    return dram->shared.spec.channels;
}

tick_t dram_bus_time(const struct dram *dram, unsigned cores) {
    const struct component *component = dram->shared.component;
    const struct dram_spec *spec = &dram->shared.spec;
    uint64_t requests = 0;
    for (unsigned core = 0; core < (component->counts_by_core ? cores : 1); core++) {
        const struct dram_stats *stats = COUNTERS_FOR(component, &dram->shared.stats, core);
        requests += stats->reads + stats->writes;
    }
    return requests * spec->bursts_per_line * spec->clocks[DRAM_burst] * component->period / spec->channels;
}

void dram_attach(struct dram *dram, const struct policy_choice *picker, const struct policy_choice *watcher) {
    plugins_start(&dram->shared, picker, watcher);
}
