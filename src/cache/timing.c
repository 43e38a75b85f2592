/* Requests in time: whether one is accepted, and when it is answered or sent on. */
#include "cache/internal.h"

#include <assert.h>
#include <inttypes.h>

enum { BOOKING_COUNT_BITS = 7 };

/* A booking holds a cycle above its count of look-ups. A cycle is told by its edge shifted right, which differs from
 * edge to edge and needs no division. */
static ALWAYS_INLINE uint64_t *booking_at(const struct cache *cache, tick_t edge, uint64_t *value) {
    uint64_t cycle = edge >> cache->booking_shift;
    uint64_t *booking = &cache->bookings[cycle % PORT_BOOKINGS];
    *value = max_u64(*booking, cycle << BOOKING_COUNT_BITS);
    return booking;
}

static ALWAYS_INLINE bool port_is_free(const struct cache *cache, tick_t edge) {
    uint64_t value;
    booking_at(cache, edge, &value);
    return (value & low_mask(BOOKING_COUNT_BITS)) < cache->config.ports;
}

static ALWAYS_INLINE void book_port(struct cache *cache, tick_t edge) {
    uint64_t value, *booking = booking_at(cache, edge, &value);
    *booking = value + 1;
}

bool cache_refuse(struct cache *cache) {
    cache->stats.refusals++;
    cache->state.wants_wake = true;
    return false;
}

static bool is_backed_up(const struct cache *cache, enum cache_queue queue) {
    return (cache->state.stalled & 1U << queue) && cache->queues[queue].count >= cache->config.queue;
}

/* The edge at which a look-up can start, or TICK_NEVER if too many wait. */
static tick_t find_start(struct cache *cache, tick_t edge) {
    if (!cache->bookings)
        return edge;
    tick_t start = max_u64(edge, cache->state.last_lookup), period = cache->component.period;
    while (!port_is_free(cache, start))
        start += period;
    if ((start - edge) * cache->config.ports < (cache->config.queue + cache->config.ports) * period)
        return start;
    cache->state.wants_wake = true;
    cache_room_at(cache, edge + period);
    return TICK_NEVER;
}

static void take_port(struct cache *cache, tick_t start) {
    if (cache->bookings) {
        book_port(cache, start);
        cache->state.last_lookup = start;
    }
}

void cache_answer(struct cache *cache, const struct packet *answer, uint32_t port, tick_t when) {
    if (UNLIKELY(cache->directory))
        directory_grant(cache->directory, answer);
    struct port *above = cache->uppers[port].peer;
    if (above->ops->receive_at)
        above->ops->receive_at(above, answer, when);
    else
        cache_enqueue(cache, QUEUE_ANSWERS, answer, port, when)->destination = answer->source;
}

static void note_wait(struct cache *cache, const struct packet *packet, tick_t ticks) {
    if (ticks && is_demand(packet))
        cache->state.waited_cycles += ticks / cache->component.period;
}

static void accept_hit(struct cache *cache, const struct packet *packet, struct line *line, uint32_t port,
                       tick_t start) {
    struct packet answer = *packet;
    tick_t done = start + cache->latency;
    bool first_use = count_hit(cache, packet, line);
    serve_resident(cache, line, &answer, start + cache->miss_latency);
    if (packet->kind != PACKET_WRITEBACK)
        cache_answer(cache, &answer, port, done);
    PROBE(&cache->component, spent, &cache->component, packet, "hit", cache->mshrs.size, start, done);
    if (cache->prefetcher)
        prefetch_train(cache, packet, true, first_use, start);
}

static void accept_without_fetch(struct cache *cache, const struct packet *packet, uint32_t port, tick_t start) {
    struct packet answer = *packet;
    count_miss(cache, packet, NULL);
    note_wait(cache, packet, cache->latency);
    serve_without_fetch(cache, &answer, start + cache->miss_latency);
    if (packet->kind != PACKET_WRITEBACK)
        cache_answer(cache, &answer, port, start + cache->latency);
}

static void send_request(struct cache *cache, struct mshr *mshr, const struct packet *origin, bool present,
                         tick_t when) {
    struct packet *request = cache_reserve_down(cache, when);
    make_request(cache, request, origin, present);
    mshr->facts.exclusive = request->kind == PACKET_READ_EXCLUSIVE;
    request->flags |= cache->request_flags;
    address_below(cache, request);
    if (cache->below)
        tags_expect(&cache->below->tags, line_number(cache->below, origin));
}

struct mshr *cache_send_for(struct cache *cache, const struct packet *origin, bool present, tick_t start) {
    struct mshr *mshr = mshr_open(&cache->mshrs, line_number(cache, origin), (struct mshr_facts){.start = start});
    send_request(cache, mshr, origin, present, start + cache->miss_latency);
    cache_update_blocked(cache);
    return mshr;
}

static void add_target(struct cache *cache, struct mshr *mshr, const struct packet *packet, uint32_t port,
                       tick_t start) {
    packet_queue_push(&mshr->targets, start, port)->packet = *packet;
    mshr->facts.hands_over |= hands_over(cache, packet);
}

static bool accept_miss(struct cache *cache, const struct packet *packet, const struct line *line, uint32_t port,
                        tick_t start) {
    const struct mshr_place *place = mshr_find(&cache->mshrs, line_number(cache, packet));
    bool late_prefetch = false;
    if (place) {
        struct mshr *mshr = mshr_at(&cache->mshrs, place);
        if (mshr->targets.count >= cache->config.mshr_targets)
            return cache_refuse(cache);
        count_merge(cache, packet);
        late_prefetch = mshr->facts.prefetch;
        cache->stats.prefetches_late += late_prefetch;
        mshr->facts.prefetch = false;
        add_target(cache, mshr, packet, port, start);
    } else if (writes_are_full(cache) || is_backed_up(cache, QUEUE_ACKS)) {
        return cache_refuse(cache);
    } else if (skips_fetch(cache, packet, line)) {
        accept_without_fetch(cache, packet, port, start);
    } else {
        if (cache->mshrs.busy == cache->mshrs.size)
            return cache_refuse(cache);
        count_miss(cache, packet, line);
        struct mshr *mshr = cache_send_for(cache, packet, line, start);
        mshr->facts.demand = is_demand(packet);
        add_target(cache, mshr, packet, port, start);
    }
    if (cache->prefetcher)
        prefetch_train(cache, packet, false, late_prefetch, start);
    return true;
}

static bool accept_access(struct cache *cache, const struct packet *packet, uint32_t port, tick_t start) {
    struct line always = {.flags = LINE_WRITABLE};
    struct line *line = cache->config.perfect ? &always : tags_find(&cache->tags, line_number(cache, packet));
    if (!satisfies(cache, line, packet))
        return accept_miss(cache, packet, line, port, start);
    if (cache->config.write_policy == WRITE_THROUGH && is_store(packet) && writes_are_full(cache))
        return cache_refuse(cache);
    accept_hit(cache, packet, line, port, start);
    return true;
}

bool cache_accept(struct cache *cache, const struct packet *packet, uint32_t port) {
    tick_t edge = cache_edge(cache);
    if (UNLIKELY(is_prefetch_order(cache, packet))) {
        prefetch_line(cache, packet, line_number(cache, packet), edge);
        return true;
    }
    if (cache->blocked || is_backed_up(cache, QUEUE_ANSWERS))
        return cache_refuse(cache);
    tick_t start = find_start(cache, edge);
    if (start == TICK_NEVER)
        return cache_refuse(cache);
    if (is_victim(packet)) {
        if (packet->data_bytes && writes_are_full(cache))
            return cache_refuse(cache);
        absorb_victim(cache, packet);
    } else if (!accept_access(cache, packet, port, start)) {
        return false;
    }
    take_port(cache, start);
    note_wait(cache, packet, start - edge);
    cache->component.progress++;
    return true;
}

bool cache_receive_from_above(struct port *port, const struct packet *packet) {
    struct cache *cache = cache_of(port->owner);
    cache->state.last_core = packet->core;
    cache->state.last_space = packet->space;
    if (UNLIKELY(cache->directory) && !is_prefetch_order(cache, packet))
        return directory_receive(cache->directory, packet, port->index);
    return cache_accept(cache, packet, port->index);
}

/* Answers the targets that the line satisfies, and leaves the others in the MSHR. */
static void serve_targets(struct cache *cache, struct mshr *mshr, struct line *line, const struct packet *data,
                          tick_t done) {
    bool lost = cache->needs_grants && data->state == LINE_INVALID;
    struct packet_queue *targets = &mshr->targets;
    uint32_t left = 0;
    uint64_t critical_word = targets->count ? packet_queue_at(targets, 0)->packet.address : 0;
    tick_t whole_line = done + cache->config.merge_latency * cache->component.period;
    for (uint32_t i = 0; i < targets->count; i++) {
        struct queued_packet *target = packet_queue_at(targets, i);
        struct packet *packet = &target->packet;
        if (!mshr->facts.exclusive && !satisfies(cache, line, packet)) {
            *packet_queue_at(targets, left++) = *target;
            continue;
        }
        bool answered = packet->kind != PACKET_WRITEBACK;
        note_wait(cache, packet, done - min_u64(target->when, done));
        packet->level = data->level;
        serve(cache, line, packet, done);
        if (lost)
            packet->state = LINE_INVALID;
        if (answered)
            cache_answer(cache, packet, target->port, packet->address == critical_word ? done : whole_line);
    }
    targets->count = left;
}

static void note_miss_done(struct cache *cache, const struct mshr_place *place, const struct packet *data,
                           tick_t done) {
    const struct mshr_facts *facts = &mshr_at(&cache->mshrs, place)->facts;
    if (facts->demand) {
        uint64_t cycles = (done - facts->start) / cache->component.period;
        cache->stats.timed_misses++;
        cache->stats.miss_cycles += cycles;
        cache->stats.miss_latency_histogram[latency_bucket(cycles)]++;
    }
    PROBE(&cache->component, spent, &cache->component, data, "miss", place->entry, facts->start, done);
}

static void unblock_directory(struct cache *cache, const struct packet *data, tick_t when) {
    struct packet *unblock = cache_enqueue(cache, QUEUE_ACKS, data, 0, when);
    unblock->kind = PACKET_UNBLOCK;
    unblock->data_bytes = 0;
    address_below(cache, unblock);
}

void cache_take_line(struct cache *cache, const struct packet *data) {
    uint64_t number = line_number(cache, data);
    struct mshr_place *place = mshr_find(&cache->mshrs, number);
    assert(place);
    struct mshr *mshr = mshr_at(&cache->mshrs, place);
    tick_t done = cache_edge(cache) + cache->fill_latency;
    DEBUG_LOG(&cache->component, DEBUG_CACHE, "receives 0x%" PRIx64 " for %" PRIu32 " requests", data->address,
              mshr->targets.count);
    cache->stats.bytes_from_below += cache->config.line;
    cache->component.progress++;
    if (cache->under_directory)
        unblock_directory(cache, data, done);

    struct line passing = {.number = number, .flags = granted_flags(cache, data)}, *line = &passing;
    bool lost = cache->needs_grants && data->state == LINE_INVALID;
    if (lost)
        cache->stats.prefetches_unused += mshr->facts.prefetch;
    else if (!mshr->facts.hands_over)
        line = install(cache, data, passing.flags | (mshr->facts.prefetch ? LINE_PREFETCHED : 0));
    serve_targets(cache, mshr, line, data, done);
    if (UNLIKELY(mshr->targets.count)) {
        send_request(cache, mshr, &packet_queue_at(&mshr->targets, 0)->packet, !lost, done);
    } else {
        note_miss_done(cache, place, data, done);
        mshr_close(&cache->mshrs, place);
        cache_update_blocked(cache);
    }
    if (UNLIKELY(passing.flags & LINE_DIRTY) && line == &passing)
        send_victim(cache, passing, data, done);
    cache_room_at(cache, done);
}

static void receive_line(struct cache *cache, const struct packet *data) {
    tick_t now = component_now(&cache->component);
    tick_t arrival = max_u64(now, cache->state.link_up_free);
    cache->state.link_up_free = arrival + cache->line_transfer;
    if (arrival > now || cache->queues[QUEUE_ARRIVALS].count)
        cache_enqueue(cache, QUEUE_ARRIVALS, data, 0, arrival);
    else
        cache_take_line(cache, data);
}

static bool receive_snoop(struct cache *cache, const struct packet *snoop) {
    if (is_backed_up(cache, QUEUE_ACKS))
        return cache_refuse(cache);
    struct packet ack = *snoop;
    tick_t when = snoop_apply(cache, &ack);
    address_below(cache, &ack);
    cache_enqueue(cache, QUEUE_ACKS, &ack, 0, when);
    return true;
}

bool cache_receive_from_below(struct port *port, const struct packet *packet) {
    struct cache *cache = cache_of(port->owner);
    if (LIKELY(packet->kind == PACKET_DATA)) {
        receive_line(cache, packet);
    } else if (packet->kind == PACKET_EVICT_ACK) {
        cache_eviction_acknowledged(cache, line_number(cache, packet));
    } else {
        return receive_snoop(cache, packet);
    }
    return true;
}

static ALWAYS_INLINE void hold(struct cache *cache, const struct line *line, tick_t when) {
    tick_t *until = &cache->held_until[tags_slot(&cache->tags, line)];
    *until = max_u64(*until, when);
}

static NEVER_INLINE bool try_any_hit(struct cache *cache, uint64_t address, uint64_t pc, enum packet_cause cause,
                                     unsigned size, tick_t when) {
    struct line always = {.flags = LINE_WRITABLE};
    struct line *line = cache->config.perfect ? &always : tags_find(&cache->tags, address >> cache->line_shift);
    if (!line || cache->blocked || (cache->bookings && !port_is_free(cache, when)))
        return false;
    if (cause == CAUSE_STORE && (cache->config.write_policy == WRITE_THROUGH || !(line->flags & LINE_WRITABLE)))
        return false;
    struct packet packet = {.address = address,
                            .virtual_address = address,
                            .pc = pc,
                            .size = (uint16_t)size,
                            .core = cache->state.last_core,
                            .space = cache->state.last_space,
                            .kind = cause == CAUSE_STORE ? PACKET_WRITE : PACKET_READ,
                            .cause = (uint8_t)cause};
    bool first_use = count_hit(cache, &packet, line);
    line->flags |= cause == CAUSE_STORE ? LINE_DIRTY : 0;
    if (cache->bookings)
        book_port(cache, when);
    if (line != &always)
        hold(cache, line, when);
    if (cache->prefetcher)
        prefetch_train(cache, &packet, true, first_use, when);
    return true;
}

static ALWAYS_INLINE bool try_plain_hit(struct cache *cache, uint32_t slot, enum packet_cause cause, tick_t when) {
    struct line *line = &cache->tags.lines[slot];
    if (cache->bookings) {
        if (UNLIKELY(!port_is_free(cache, when)))
            return false;
        book_port(cache, when);
    }
    cache->held_until[slot] = max_u64(cache->held_until[slot], when);
    plain_hit(cache, line, line->set, line->way, cause);
    return true;
}

static NEVER_INLINE bool try_classified_hit(struct cache *cache, uint64_t address, uint64_t pc, enum packet_cause cause,
                                            unsigned size, tick_t when) {
    uint64_t number = address >> cache->line_shift;
    uint32_t *hint = &cache->hints[number % HIT_HINTS];
    const struct line *line = &cache->tags.lines[*hint];
    if (UNLIKELY(line->number != number)) {
        if (!(line = tags_find(&cache->tags, number)))
            return false;
        *hint = tags_slot(&cache->tags, line);
    }
    if (UNLIKELY(cache->blocked || cache->component.debug_flags || !line_is_ready(line, cause)))
        return try_any_hit(cache, address, pc, cause, size, when);
    if (!try_plain_hit(cache, *hint, cause, when))
        return false;
    if (UNLIKELY(!shadow_quick_hit(&cache->classifier.shadow, number)))
        classifier_access(&cache->classifier, number, cache->config.write_allocate || cause != CAUSE_STORE);
    return true;
}

static NEVER_INLINE bool try_unhinted_hit(struct cache *cache, uint64_t address, uint64_t pc, enum packet_cause cause,
                                          unsigned size, tick_t when) {
    if (UNLIKELY(cache->plain_but_classified))
        return try_classified_hit(cache, address, pc, cause, size, when);
    if (UNLIKELY(!cache->plain || cache->blocked || cache->component.debug_flags))
        return try_any_hit(cache, address, pc, cause, size, when);
    uint64_t number = address >> cache->line_shift;
    unsigned way;
    struct line *line = narrow_find(&cache->tags, tags_masked_set(&cache->tags, number), number, &way);
    if (!line)
        return false;
    if (UNLIKELY(!line_is_ready(line, cause)))
        return try_any_hit(cache, address, pc, cause, size, when);
    return try_plain_hit(cache, cache->hints[number % HIT_HINTS] = tags_slot(&cache->tags, line), cause, when);
}

static ALWAYS_INLINE bool try_hinted_hit(struct cache *cache, uint64_t address, uint64_t pc, enum packet_cause cause,
                                         unsigned size, tick_t when) {
    uint64_t number = address >> cache->line_shift;
    uint32_t slot = cache->hints[number % HIT_HINTS];
    const struct line *line = &cache->tags.lines[slot];
    if (UNLIKELY(line->number != number || !cache->plain || cache->blocked || cache->component.debug_flags ||
                 !line_is_ready(line, cause)))
        return try_unhinted_hit(cache, address, pc, cause, size, when);
    return try_plain_hit(cache, slot, cause, when);
}

bool cache_try_hit(struct port *port, uint64_t address, uint64_t pc, enum packet_cause cause, unsigned size,
                   tick_t when) {
    if (cause == CAUSE_STORE)
        return try_hinted_hit(cache_of(port->owner), address, pc, CAUSE_STORE, size, when);
    return try_hinted_hit(cache_of(port->owner), address, pc, cause, size, when);
}
