#include "dram/channel.h"

#include "dram/devices.h"
#include "dram/plugins.h"
#include "dram/refresh.h"
#include "dram/scheduler.h"
#include "kernel/probe.h"

#include <inttypes.h>

enum { MOST_ANSWERS = 8192, SPARE_ANSWERS = 16, MOST_MISSES = 3, MISSES_TO_CLOSE = 2 };

void channel_init(struct dram_channel *channel, struct dram_shared *shared, uint32_t index) {
    const struct dram_spec *spec = &shared->spec;
    struct component *owner = shared->component;
    /* Room for an answer from every clock of a read's flight, so that only a blocked port can exhaust the pool. */
    uint64_t flight = spec->clocks[DRAM_cl] + spec->clocks[DRAM_burst] + shared->read_latency / owner->period;
    size_t pool = spec->queue_size[LIST_READS] + spec->queue_size[LIST_WRITES] + spec->banks * spec->bank_queue +
                  min_u64(flight + SPARE_ANSWERS, MOST_ANSWERS);
    *channel = (struct dram_channel){
        .shared = shared,
        .banks = component_state(owner, spec->banks, sizeof(struct bank)),
        .ready = component_state(owner, bank_slot(spec->banks), sizeof(uint64_t)),
        .candidates = component_state(owner, 3 * spec->banks, sizeof(struct candidate)),
        .requests = component_state(owner, pool + 1, sizeof(struct request)),
        .packets = component_state(owner, pool + 1, sizeof(struct packet)),
        .index = index,
        .state = {.turn_due = CYCLE_NEVER, .choice.cycle = CYCLE_NEVER, .next_in_turn = 1},
    };
    component_keep(owner, &channel->state, sizeof channel->state);
    while (pool)
        channel_release(channel, pool--);
    for (uint32_t bank = 0; bank < spec->banks; bank++) {
        channel->banks[bank].group_slot = group_slot(spec, bank);
        channel->banks[bank].rank_slot = rank_slot(spec, bank);
    }
    refresh_init(channel);
    channel->state.next = channel->state.refresh_due;
}

static void list_remove(struct dram_channel *channel, struct request_list *list, uint16_t request) {
    uint16_t previous = NO_REQUEST, *link = &list->head;
    while (*link != request) {
        previous = *link;
        link = &channel->requests[previous].next;
    }
    *link = channel->requests[request].next;
    list->tail = list->tail == request ? previous : list->tail;
    list->length--;
}

/* Moving requests into the banks' own queues. */

static ALWAYS_INLINE void review_movable(struct dram_channel *channel, uint32_t index, unsigned direction) {
    const struct request_list *lists = channel->banks[index].lists;
    bool movable = (lists[LIST_BANK_QUEUE].length < channel->shared->spec.bank_queue) & (lists[direction].length > 0);
    uint64_t *word = &channel->state.movable[direction][index / 64];
    *word = (*word & ~(UINT64_C(1) << index % 64)) | (uint64_t)movable << index % 64;
}

static ALWAYS_INLINE void review_both_movable(struct dram_channel *channel, uint32_t index) {
    review_movable(channel, index, LIST_READS);
    review_movable(channel, index, LIST_WRITES);
}

static bool can_move(const struct dram_channel *channel) {
    const struct channel_state *state = &channel->state;
    if (!channel->shared->spec.bank_queue)
        return false;
    uint64_t any = 0;
    for (int word = 0; word < BANK_WORDS; word++)
        any |= state->movable[state->direction][word];
    return any;
}

static uint32_t oldest_movable_bank(const struct dram_channel *channel) {
    const struct channel_state *state = &channel->state;
    uint64_t best = 0;
    for (uint32_t word = 0; word * 64 < channel->shared->spec.banks; word++)
        for (uint64_t banks = state->movable[state->direction][word]; banks; banks &= banks - 1) {
            uint32_t bank = word * 64 + __builtin_ctzll(banks);
            uint32_t age =
                state->arrivals - channel->requests[channel->banks[bank].lists[state->direction].head].number;
            best = max_u64(best, (uint64_t)age << 32 | bank);
        }
    return (uint32_t)best;
}

/* A request that joins others changes what its bank wants only if it is the first hit of its direction. */
static void bring_into_view(struct dram_channel *channel, uint32_t index, const struct request *request) {
    struct bank *bank = &channel->banks[index];
    if (bank_in_view(channel, bank)->length == 1 ||
        (bank->open && bank->row == request->row && !bank_wants(bank, DRAM_READ + request->direction)))
        scheduler_review_bank(channel, index);
}

static void move_oldest(struct dram_channel *channel) {
    struct channel_state *state = &channel->state;
    uint32_t index = oldest_movable_bank(channel);
    struct request_list *lists = channel->banks[index].lists;
    uint16_t request = list_pop(channel, &lists[state->direction]);
    list_append(channel, &lists[LIST_BANK_QUEUE], request);
    state->waiting[state->direction]--;
    state->in_bank_queues++;
    state->turn_length++;
    review_both_movable(channel, index);
    bring_into_view(channel, index, &channel->requests[request]);
}

/* Write drains. */

static bool drain_is_over(const struct dram_spec *spec, const struct channel_state *state) {
    uint32_t writes = state->waiting[LIST_WRITES];
    if (spec->batch_drain)
        return state->turn_length >= state->batch_size;
    if (writes <= (state->flushing ? 0 : spec->drain_idle_stop))
        return true;
    /* A drain that would start again at once does some work first. */
    return state->waiting[LIST_READS] && writes <= spec->drain_stop && state->turn_length >= spec->drain_min_writes &&
           (state->turn_length || writes <= spec->drain_start);
}

/* The first clock at which the direction may change, if nothing else does. */
static uint64_t next_turn(const struct dram_channel *channel) {
    const struct dram_spec *spec = &channel->shared->spec;
    const struct channel_state *state = &channel->state;
    uint32_t reads = state->waiting[LIST_READS], writes = state->waiting[LIST_WRITES];
    if (state->direction == LIST_WRITES)
        return drain_is_over(spec, state) ? 0 : CYCLE_NEVER;
    if (writes > spec->drain_start && (!reads || state->turn_length >= spec->drain_min_reads))
        return 0;
    if (writes > (state->flushing ? 0 : spec->drain_idle_start) && !(spec->bank_queue ? state->in_bank_queues : reads))
        return state->last_read + spec->clocks[DRAM_drain_delay];
    return CYCLE_NEVER;
}

/* After any change to the queues. */
static void review_turn(struct dram_channel *channel) {
    channel->state.turn_due = next_turn(channel);
}

static void turn(struct dram_channel *channel, uint64_t cycle) {
    const struct dram_spec *spec = &channel->shared->spec;
    struct channel_state *state = &channel->state;
    state->direction = !state->direction;
    state->turn_length = 0;
    state->batch_size = state->waiting[LIST_WRITES];
    channel->shared->stats.write_drains += state->direction == LIST_WRITES;
    devices_turn_around(channel, cycle);
    review_turn(channel);
    state->stale = true;
    if (spec->bank_queue)
        return;
    for (uint32_t word = 0; word * 64 < spec->banks; word++)
        for (uint64_t banks = state->occupied[word]; banks; banks &= banks - 1)
            scheduler_review_bank(channel, word * 64 + __builtin_ctzll(banks));
}

/* Issuing commands. */

static bool has_other_hit(const struct dram_channel *channel, struct bank *bank, uint16_t served) {
    for (uint16_t at = bank_in_view(channel, bank)->head; at; at = channel->requests[at].next)
        if (at != served && channel->requests[at].row == bank->row)
            return true;
    return false;
}

static bool closes_row(const struct dram_channel *channel, struct bank *bank, uint16_t served) {
    const struct dram_spec *spec = &channel->shared->spec;
    /* A booking scheduler sends no precharge for a request that it has not picked yet, so the access does that. */
    bool expects_miss = (spec->adaptive_closing && bank->misses >= MISSES_TO_CLOSE) ||
                        (spec->scheduler == DRAM_BOOKING && bank_in_view(channel, bank)->length > 1);
    return bank->accesses >= spec->row_access_limit || (expects_miss && !has_other_hit(channel, bank, served));
}

static void count_read(struct dram_stats *stats, uint64_t queueing, uint64_t service) {
    stats->served_reads++;
    stats->read_queueing_total += queueing;
    stats->read_service_total += service;
    stats->read_latency_histogram[dram_latency_bucket(queueing + service)]++;
    stats->read_queueing_histogram[dram_latency_bucket(queueing)]++;
    stats->read_service_histogram[dram_latency_bucket(service)]++;
}

static NEVER_INLINE void report_stages(const struct dram_channel *channel, uint32_t bank, uint16_t served) {
    const struct component *owner = channel->shared->component;
    const struct request *request = &channel->requests[served];
    unsigned lane = channel->index * channel->shared->spec.banks + bank;
    tick_t start = request->time * owner->period;
    PROBE(owner, spent, owner, &channel->packets[served], "queue", lane, request->arrival * owner->period, start);
    PROBE(owner, spent, owner, &channel->packets[served], "service", lane, start,
          channel->state.bus_free * owner->period);
}

static void finish(struct dram_channel *channel, uint32_t index, uint16_t served, uint64_t cycle) {
    struct dram_shared *shared = channel->shared;
    struct channel_state *state = &channel->state;
    struct request *request = &channel->requests[served];
    if (UNLIKELY(shared->component->probes))
        report_stages(channel, index, served);
    list_remove(channel, bank_in_view(channel, &channel->banks[index]), served);
    state->unserved[request->direction]--;
    channel->banks[index].writes -= request->direction == LIST_WRITES;
    shared->component->progress++;
    if (shared->spec.bank_queue) {
        state->in_bank_queues--;
        review_both_movable(channel, index);
    } else {
        state->waiting[request->direction]--;
        state->turn_length++;
        const struct request_list *lists = channel->banks[index].lists;
        state->occupied[index / 64] ^= (uint64_t) !(lists[LIST_READS].length | lists[LIST_WRITES].length) << index % 64;
    }
    if (request->direction == LIST_WRITES) {
        COUNTERS_OF(channel, stats, served)->served_writes++;
        channel_release(channel, served);
        return;
    }
    count_read(COUNTERS_OF(channel, stats, served), request->time - request->arrival, state->bus_free - request->time);
    state->last_read = cycle;
    request->time = state->bus_free * shared->component->period + shared->read_latency;
    list_append(channel, &state->read_answers, served);
}

/* A request that finds the row its bank had last would have hit, had that row been left open. */
static void learn_locality(struct bank *bank, const struct request *request) {
    if (request->row == bank->row)
        bank->misses -= bank->misses > 0;
    else
        bank->misses += bank->misses < MOST_MISSES;
}

static void access_row(struct dram_channel *channel, struct choice choice) {
    struct bank *bank = &channel->banks[choice.bank];
    struct request *request = &channel->requests[choice.request];
    COUNTERS_OF(channel, stats, choice.request)->row_hits += bank->used & !request->bursts_done;
    bank->used = true;
    bool last = ++request->bursts_done == channel->shared->spec.bursts_per_line;
    bank->accesses += last;
    devices_access(channel, choice, last && closes_row(channel, bank, choice.request));
    if (last) {
        finish(channel, choice.bank, choice.request, choice.cycle);
        review_turn(channel);
    }
}

static void issue(struct dram_channel *channel, struct choice choice) {
    struct request *request = &channel->requests[choice.request];
    if (choice.request) {
        channel->state.next_in_turn = choice.bank + 1;
        if (channel->shared->spec.adaptive_closing && !request->time)
            learn_locality(&channel->banks[choice.bank], request);
        request->time = request->time ? request->time : choice.cycle;
    }
    if (UNLIKELY(channel->shared->plugins) && choice.request)
        plugins_see_command(channel, choice);
    switch (choice.command) {
    case DRAM_ACTIVATE: devices_activate(channel, choice); break;
    case DRAM_PRECHARGE: devices_precharge(channel, choice); break;
    case DRAM_REFRESH: refresh_issue(channel, choice.bank, choice.cycle); break;
    default: access_row(channel, choice);
    }
    scheduler_review_bank(channel, choice.bank);
}

/* Gives a request all its commands at once, each in the first clock in which it is legal. The next pick comes just in
 * time for a precharge and an activate to hide behind this burst. */
static NEVER_INLINE void book(struct dram_channel *channel, struct choice choice) {
    const struct dram_spec *spec = &channel->shared->spec;
    struct channel_state *state = &channel->state;
    const struct request *request = &channel->requests[choice.request];
    uint64_t picked = choice.cycle, lead = spec->clocks[DRAM_trp] + spec->clocks[DRAM_trcd];
    unsigned direction = request->direction;
    for (uint32_t bursts = 0; bursts < spec->bursts_per_line; bursts += choice.command >= DRAM_READ) {
        const struct bank *bank = &channel->banks[choice.bank];
        choice.command = !bank->open                 ? DRAM_ACTIVATE
                         : bank->row != request->row ? DRAM_PRECHARGE
                                                     : DRAM_READ + direction;
        choice.cycle = max_u64(choice.cycle, devices_ready(channel, choice.bank, choice.command));
        issue(channel, choice);
    }
    state->next_pick = max_u64(choice.cycle + spec->clocks[DRAM_burst], lead) - lead;
    if (direction == LIST_READS)
        state->last_read = max_u64(picked, state->next_pick);
    review_turn(channel);
}

/* The passing of clocks. */

static void choose(struct dram_channel *channel, uint64_t earliest) {
    struct channel_state *state = &channel->state;
    scheduler_choose(channel, earliest, &state->choice);
    if (UNLIKELY(state->ranks_refreshing))
        refresh_choose(channel, earliest, &state->choice);
    state->stale = false;
}

static ALWAYS_INLINE void look_ahead(struct dram_channel *channel, uint64_t earliest) {
    struct channel_state *state = &channel->state;
    if (state->stale)
        choose(channel, earliest);
    uint64_t next = min_u64(min_u64(state->choice.cycle, state->refresh_due), state->turn_due);
    state->next = can_move(channel) ? earliest : max_u64(next, earliest);
}

static ALWAYS_INLINE void visit(struct dram_channel *channel, uint64_t cycle) {
    struct channel_state *state = &channel->state;
    if (UNLIKELY(state->refresh_due <= cycle)) {
        refresh_begin(channel, cycle);
        choose(channel, cycle);
    }
    while (state->choice.cycle == cycle) {
        bool books = channel->shared->spec.scheduler == DRAM_BOOKING && state->choice.request;
        if (books)
            book(channel, state->choice);
        else
            issue(channel, state->choice);
        if (books || LIKELY(!channel->shared->spec.two_command_buses))
            break;
        choose(channel, cycle);
    }
    if (state->turn_due <= cycle)
        turn(channel, cycle);
    if (can_move(channel)) {
        move_oldest(channel);
        review_turn(channel);
        if (state->direction == LIST_WRITES && state->turn_due <= cycle)
            turn(channel, cycle);
    }
}

static bool is_idle(const struct dram_channel *channel) {
    const struct channel_state *state = &channel->state;
    return !state->candidate_count && !can_move(channel) && state->turn_due == CYCLE_NEVER;
}

/* `until` bounds the skipping of idle refreshes. */
static void visit_next(struct dram_channel *channel, uint64_t until) {
    uint64_t now = channel->state.next;
    if (LIKELY(channel->state.refresh_due > now) || !is_idle(channel) || !refresh_skip_idle(channel, until))
        visit(channel, now);
    look_ahead(channel, now + 1);
}

void channel_run(struct dram_channel *channel, uint64_t cycle) {
    while (channel->state.next <= cycle)
        visit_next(channel, cycle);
}

uint64_t channel_run_until_room(struct dram_channel *channel, uint64_t cycle, unsigned direction) {
    uint64_t visited;
    do {
        visited = channel->state.next;
        visit_next(channel, visited);
    } while (channel->state.next <= cycle && !channel_has_room(channel, direction));
    return visited;
}

/* Taking requests in. */

static struct request *find_write(const struct dram_channel *channel, const struct bank *bank, uint64_t line) {
    for (enum bank_list list = LIST_WRITES; list < LIST_COUNT; list++)
        for (uint16_t at = bank->lists[list].head; at; at = channel->requests[at].next)
            if (channel->requests[at].line == line && channel->requests[at].direction == LIST_WRITES)
                return &channel->requests[at];
    return NULL;
}

static void answer_early(struct dram_channel *channel, const struct packet *packet) {
    uint16_t answer = list_pop(channel, &channel->state.free);
    channel->packets[answer] = *packet;
    channel->requests[answer].time = component_now(channel->shared->component) + channel->shared->early_latency;
    list_append(channel, &channel->state.early_answers, answer);
}

/* Whether a queued write of the same line does this request's work. */
static bool joins_write(struct dram_channel *channel, const struct bank *bank, const struct request *request,
                        struct dram_stats *stats) {
    struct dram_shared *shared = channel->shared;
    bool allowed = request->direction == LIST_WRITES ? shared->spec.merge_writes : shared->spec.forward_writes;
    struct request *write = allowed && bank->writes ? find_write(channel, bank, request->line) : NULL;
    if (!write)
        return false;
    if (request->direction == LIST_READS) {
        stats->forwarded_reads += write->whole_line;
        return write->whole_line;
    }
    write->whole_line |= request->whole_line;
    stats->merged_writes++;
    return true;
}

void channel_accept(struct dram_channel *channel, const struct packet *packet, struct dram_location location,
                    uint64_t cycle) {
    struct dram_shared *shared = channel->shared;
    struct channel_state *state = &channel->state;
    unsigned direction = packet_writes(packet);
    struct bank *bank = &channel->banks[location.bank];
    uint16_t added = state->free.head;
    struct request *request = &channel->requests[added];
    list_pop(channel, &state->free);
    *request = (struct request){
        .line = packet->address >> shared->spec.line_shift,
        .arrival = cycle + 1,
        .row = location.row,
        .number = state->arrivals++,
        .direction = direction,
        .whole_line = packet->kind == PACKET_WRITEBACK || packet->size >> shared->spec.line_shift,
    };
    struct dram_stats *stats = COUNTERS_FOR(shared->component, &shared->stats, packet->core);
    *(direction ? &stats->writes : &stats->reads) += 1;
    bool joined = joins_write(channel, bank, request, stats);
    if (packet->kind == PACKET_WRITE || (joined && direction == LIST_READS))
        answer_early(channel, packet);
    if (joined) {
        channel_release(channel, added);
        return;
    }
    channel->packets[added] = *packet;
    list_append(channel, &bank->lists[direction], added);
    state->occupied[location.bank / 64] |= UINT64_C(1) << location.bank % 64;
    state->waiting[direction]++;
    state->unserved[direction]++;
    bank->writes += direction == LIST_WRITES;
    if (shared->spec.bank_queue)
        review_movable(channel, location.bank, direction);
    else if (direction == state->direction)
        bring_into_view(channel, location.bank, request);
    review_turn(channel);
    look_ahead(channel, cycle + 1);
}

void channel_flush(struct dram_channel *channel, uint64_t cycle) {
    channel->state.flushing = true;
    review_turn(channel);
    look_ahead(channel, cycle + 1);
}

void channel_dump(const struct dram_channel *channel, FILE *stream) {
    const struct channel_state *state = &channel->state;
    fprintf(stream, "  channel %u: %s, %u reads and %u writes unserved, %u answers, next clock %" PRIu64 "\n",
            channel->index, state->direction == LIST_WRITES ? "draining" : "reading", state->unserved[LIST_READS],
            state->unserved[LIST_WRITES], state->read_answers.length + state->early_answers.length, state->next);
    for (uint32_t index = 0; index < channel->shared->spec.banks; index++) {
        const struct bank *bank = &channel->banks[index];
        const struct request_list *lists = bank->lists;
        if (lists[LIST_READS].length || lists[LIST_WRITES].length || lists[LIST_BANK_QUEUE].length)
            fprintf(stream, "    bank %u: row %u %s%s, %u reads, %u writes, %u in its own queue\n", index, bank->row,
                    bank->open ? "open" : "closed", bank->frozen ? ", awaiting refresh" : "", lists[LIST_READS].length,
                    lists[LIST_WRITES].length, lists[LIST_BANK_QUEUE].length);
    }
}
