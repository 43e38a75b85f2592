#include "machine/request_feeder.h"

#include "kernel/simulation.h"

#include <inttypes.h>

static const tick_t LAST_TICK = UINT64_C(1) << 62;

struct feeder_stats {
    uint64_t loads, stores;
};

static const struct stat_counter stat_rows[] = {
    {"loads", offsetof(struct feeder_stats, loads), 1, "requests", "Reads sent to DRAM"},
    {"stores", offsetof(struct feeder_stats, stores), 1, "requests", "Writes sent to DRAM"},
    {0},
};
static const struct stat_table stat_table = {stat_rows, NULL, sizeof(struct feeder_stats)};

struct trace_request {
    uint64_t address;
    tick_t time;
    bool writes;
};

/* An access is a request for each line of its size, and a modify is a read and then a write of each. */
struct cursor {
    struct batch batch;
    size_t block, instruction, operand, access;
    uint32_t follow_ups; /* requests that the access in hand has yet to make */
    bool modifies;
    uint64_t taken, follow_ups_taken;
};

struct request_feeder {
    struct component component;
    struct event wake;
    struct trace_source *source;
    struct dram **controllers;
    uint32_t count, line_shift, per_cycle;
    uint64_t warmup;
    struct cursor cursor;
    struct trace_request next; /* valid while the cursor is ahead of `sent` */
    /* After a restore the cursor is behind `sent`, and reads on until it is not. */
    struct {
        uint64_t sent, cycle, sent_in_cycle;
    } state;
    struct feeder_stats stats;
    struct port ports[];
};

static struct request_feeder *feeder_of(struct component *component) {
    return CONTAINER_OF(component, struct request_feeder, component);
}

static struct operand take_operand(struct cursor *cursor) {
    for (;;) {
        const struct block *block = &cursor->batch.blocks[cursor->block];
        const struct instruction *instruction = &block->code[cursor->instruction];
        if (cursor->operand < instruction->operand_count)
            return instruction->operands[cursor->operand++];
        cursor->operand = 0;
        if (++cursor->instruction == block->length) {
            cursor->instruction = 0;
            cursor->block++;
        }
    }
}

static void flush(struct request_feeder *feeder) {
    for (uint32_t i = 0; i < feeder->count; i++)
        dram_flush(feeder->controllers[i]);
}

/* False at the end of the trace, or when the run has failed. */
static NEVER_INLINE bool read_batch(struct request_feeder *feeder) {
    struct cursor *cursor = &feeder->cursor;
    struct error error;
    if (cursor->batch.marker.kind == MARKER_END) {
        flush(feeder);
        return false;
    }
    *cursor = (struct cursor){.taken = cursor->taken, .follow_ups_taken = cursor->follow_ups_taken};
    if (trace_next(feeder->source, &cursor->batch, &error))
        return true;
    component_fail(&feeder->component, &error);
    return false;
}

static NEVER_INLINE bool fail_for_time(struct request_feeder *feeder, uint64_t time) {
    struct error error;
    error_set(&error,
              "%s: request %" PRIu64 " has the time %" PRIu64 ", which is past the end of simulated time; "
              "make the trace's times count from its start",
              feeder->source->name, feeder->cursor.taken + 1, time);
    component_fail(&feeder->component, &error);
    return false;
}

static bool take_time(struct request_feeder *feeder, uint64_t time) {
    const struct component *component = &feeder->component;
    uint64_t rate = feeder->source->info.times_per_second;
    unsigned __int128 ticks = time;
    ticks = rate ? ticks * simulation_ticks_per_second(component->simulation) / rate : ticks * component->period;
    feeder->next.time = (tick_t)ticks;
    return ticks <= LAST_TICK || fail_for_time(feeder, time);
}

static void plan_follow_ups(struct request_feeder *feeder, struct operand operand) {
    struct cursor *cursor = &feeder->cursor;
    uint32_t lines = (uint32_t)divide_up(max_u64(operand.size, 1), UINT64_C(1) << feeder->line_shift);
    cursor->modifies = operand.kind == ACCESS_MODIFY;
    cursor->follow_ups = (lines << cursor->modifies) - 1;
}

static bool take_request(struct request_feeder *feeder) {
    struct cursor *cursor = &feeder->cursor;
    if (UNLIKELY(cursor->follow_ups)) {
        cursor->follow_ups--;
        cursor->follow_ups_taken++;
        feeder->next.writes ^= cursor->modifies;
        if (!cursor->modifies || !feeder->next.writes)
            feeder->next.address += UINT64_C(1) << feeder->line_shift;
        return true;
    }
    struct operand operand;
    do {
        while (cursor->access == cursor->batch.address_count)
            if (!read_batch(feeder))
                return false;
        operand = take_operand(cursor);
        cursor->access++;
    } while (operand.kind == ACCESS_CLEAN || operand.kind == ACCESS_INVALIDATE);
    if (UNLIKELY(operand.kind == ACCESS_MODIFY || operand.size > 1U << feeder->line_shift))
        plan_follow_ups(feeder, operand);
    feeder->next.address = cursor->batch.addresses[cursor->access - 1];
    feeder->next.writes = operand.kind == ACCESS_STORE;
    return !cursor->batch.times || take_time(feeder, cursor->batch.times[cursor->access - 1]);
}

/* The first tick at which the next request may go, or TICK_NEVER if there is none. */
static ALWAYS_INLINE tick_t next_send_time(struct request_feeder *feeder) {
    for (; feeder->cursor.taken <= feeder->state.sent; feeder->cursor.taken++)
        if (!take_request(feeder))
            return TICK_NEVER;
    uint64_t cycle = feeder->state.cycle + (feeder->state.sent_in_cycle == feeder->per_cycle);
    return max_u64(feeder->next.time, cycle * feeder->component.period);
}

static bool send_request(struct request_feeder *feeder) {
    struct component *component = &feeder->component;
    uint64_t line = feeder->next.address >> feeder->line_shift;
    bool writes = feeder->next.writes;
    struct packet packet = {
        .address = line << feeder->line_shift,
        .virtual_address = feeder->next.address,
        .id = component_new_packet_id(component),
        .size = 1U << feeder->line_shift,
        .kind = writes ? PACKET_WRITEBACK : PACKET_READ,
        .cause = writes ? CAUSE_WRITEBACK : CAUSE_LOAD,
    };
    if (!port_send(&feeder->ports[line_home(line, feeder->count)], &packet))
        return false;
    uint64_t cycle = component_now(component) / component->period;
    feeder->state.sent_in_cycle = cycle == feeder->state.cycle ? feeder->state.sent_in_cycle + 1 : 1;
    feeder->state.cycle = cycle;
    feeder->stats.loads += !writes;
    feeder->stats.stores += writes;
    component->progress++;
    if (++feeder->state.sent - feeder->cursor.follow_ups_taken == feeder->warmup && !feeder->cursor.follow_ups)
        simulation_exit(component);
    return true;
}

/* Sends what may go now. Returns when to go on, or TICK_NEVER if a retry will say so or the trace is over. */
static tick_t send_due(struct request_feeder *feeder) {
    tick_t next;
    while ((next = next_send_time(feeder)) <= component_now(&feeder->component))
        if (!send_request(feeder))
            return TICK_NEVER;
    return next;
}

static void fire(struct component *component, struct event *event) {
    tick_t next;
    do
        next = send_due(feeder_of(component));
    while (queue_advance_in_place(component->queue, next));
    if (next != TICK_NEVER)
        event_schedule(event, next);
}

static void retry(struct port *port, enum channel channel) {
    (void)channel;
    struct request_feeder *feeder = feeder_of(port->owner);
    tick_t next = send_due(feeder);
    if (next != TICK_NEVER)
        event_schedule(&feeder->wake, next);
}

static bool receive(struct port *port, const struct packet *packet) {
    (void)port;
    (void)packet;
    return true;
}

static void startup(struct component *component) {
    event_schedule(&feeder_of(component)->wake, component_now(component));
}

static const struct component_ops component_ops = {.fire = fire, .startup = startup};
static const struct port_ops port_ops = {.receive = receive, .retry = retry};

struct request_feeder *request_feeder_create(const struct placement *placement, struct trace_source *source,
                                             struct dram *const *controllers, size_t count, uint32_t line_bytes,
                                             uint64_t warmup) {
    struct request_feeder *feeder =
        component_create(placement, &component_ops, sizeof *feeder + count * sizeof(struct port));
    struct component *component = &feeder->component;
    component->period = dram_port(controllers[0])->owner->period;
    feeder->source = source;
    feeder->controllers = component_allocate(component, count, sizeof(struct dram *));
    feeder->count = count;
    feeder->line_shift = log2_floor(line_bytes);
    feeder->per_cycle = count * dram_channel_count(controllers[0]);
    feeder->warmup = warmup;
    for (uint32_t i = 0; i < count; i++) {
        feeder->controllers[i] = controllers[i];
        port_init(&feeder->ports[i], component, &port_ops, i);
        port_connect(&feeder->ports[i], dram_port(controllers[i]));
    }
    event_init(&feeder->wake, component, 0, PRIORITY_DEFAULT);
    component_keep(component, &feeder->state, sizeof feeder->state);
    component_add_stats(component, "", &stat_table, &feeder->stats);
    return feeder;
}

uint64_t request_feeder_sent(const struct request_feeder *feeder) {
    const struct cursor *cursor = &feeder->cursor;
    bool unfinished = cursor->follow_ups && cursor->taken == feeder->state.sent;
    return feeder->state.sent - cursor->follow_ups_taken - unfinished;
}

tick_t request_feeder_resumes(const struct request_feeder *feeder) {
    return event_is_scheduled(&feeder->wake) ? feeder->wake.when : 0;
}
