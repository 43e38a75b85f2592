/* Requests in time: whether one is accepted, and when it is answered or sent on. */
#include "cache/lookups.h"

#include <assert.h>
#include <inttypes.h>

bool cache_refuse(struct cache *cache) {
    cache->stats.refusals++;
    cache->state.wants_wake = true;
    return false;
}

static bool is_backed_up(const struct cache *cache, enum cache_queue queue) {
    return UNLIKELY(cache->state.stalled & 1U << queue) && cache->queues[queue].count >= cache->config.queue;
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

static void accept_hit(struct cache *cache, const struct packet *packet, struct line *line, uint32_t port,
                       tick_t start) {
    struct packet answer = *packet;
    tick_t done = start + cache->latency;
    bool first_use = count_hit(cache, packet, line);
    serve_resident(cache, line, &answer, start + cache->miss_latency);
    if (packet->kind != PACKET_WRITEBACK)
        cache_answer(cache, &answer, port, done);
    PROBE(&cache->component, spent, &cache->component, packet, "hit", cache->mshrs.size, start, done);
    if (UNLIKELY(cache->prefetcher))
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
    expect_below(cache, origin);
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
    mshr->facts.quick = false;
    mshr->facts.hands_over |= hands_over(cache, packet);
}

static bool accept_miss(struct cache *cache, const struct packet *packet, const struct line *line, uint32_t port,
                        tick_t start) {
    const struct mshr_place *place = mshr_find(&cache->mshrs, line_number(cache, packet));
    bool late_prefetch = false;
    if (place) {
        struct mshr *mshr = mshr_at(&cache->mshrs, place);
        if (UNLIKELY(mshr->targets.count >= cache->config.mshr_targets))
            return cache_refuse(cache);
        count_merge(cache, packet);
        late_prefetch = mshr->facts.prefetch;
        cache->stats.prefetches_late += late_prefetch;
        mshr->facts.prefetch = false;
        add_target(cache, mshr, packet, port, start);
    } else if (UNLIKELY(writes_are_full(cache) || is_backed_up(cache, QUEUE_ACKS))) {
        return cache_refuse(cache);
    } else if (UNLIKELY(skips_fetch(cache, packet, line))) {
        accept_without_fetch(cache, packet, port, start);
    } else {
        if (UNLIKELY(cache->mshrs.busy == cache->mshrs.size))
            return cache_refuse(cache);
        count_miss(cache, packet, line);
        struct mshr *mshr = cache_send_for(cache, packet, line, start);
        mshr->facts.demand = is_demand(cache, packet);
        add_target(cache, mshr, packet, port, start);
    }
    if (UNLIKELY(cache->prefetcher))
        prefetch_train(cache, packet, false, late_prefetch, start);
    return true;
}

static bool accept_access(struct cache *cache, const struct packet *packet, uint32_t port, tick_t start) {
    struct line always = {.flags = LINE_WRITABLE};
    struct line *line = UNLIKELY(cache->config.perfect) ? &always : tags_find(&cache->tags, line_number(cache, packet));
    if (!satisfies(cache, line, packet))
        return accept_miss(cache, packet, line, port, start);
    if (cache->config.write_policy == WRITE_THROUGH && is_store(packet) && writes_are_full(cache))
        return cache_refuse(cache);
    accept_hit(cache, packet, line, port, start);
    return true;
}

NEVER_INLINE bool cache_accept(struct cache *cache, const struct packet *packet, uint32_t port) {
    tick_t edge = cache_edge(cache);
    if (UNLIKELY(is_prefetch_order(cache, packet))) {
        prefetch_line(cache, packet, line_number(cache, packet), edge);
        return true;
    }
    if (UNLIKELY(cache->blocked || is_backed_up(cache, QUEUE_ANSWERS)))
        return cache_refuse(cache);
    tick_t start = lookup_find_start(cache, edge);
    if (UNLIKELY(start == TICK_NEVER))
        return cache_refuse(cache);
    if (is_victim(packet)) {
        if (packet->data_bytes && writes_are_full(cache))
            return cache_refuse(cache);
        absorb_victim(cache, packet);
    } else if (!accept_access(cache, packet, port, start)) {
        return false;
    }
    lookup_start(cache, start);
    note_wait(cache, packet, start - edge);
    cache->component.progress++;
    return true;
}

bool cache_receive_from_above(struct port *port, const struct packet *packet) {
    struct cache *cache = cache_of(port->owner);
    cache->state.last_core = packet->core;
    cache->state.last_space = packet->space;
    if (cache->quick)
        return cache_accept_quickly(cache, packet, port->index);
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
        if (UNLIKELY(!mshr->facts.exclusive && !satisfies(cache, line, packet))) {
            *packet_queue_at(targets, left++) = *target;
            continue;
        }
        bool answered = packet->kind != PACKET_WRITEBACK;
        note_wait(cache, packet, done - min_u64(target->when, done));
        packet->level = data->level;
        serve(cache, line, packet, done);
        if (UNLIKELY(lost))
            packet->state = LINE_INVALID;
        if (LIKELY(answered))
            cache_answer(cache, packet, target->port, packet->address == critical_word ? done : whole_line);
    }
    targets->count = left;
}

void cache_close_mshr(struct cache *cache, struct mshr_place *place, const struct packet *data, tick_t done) {
    const struct mshr_facts *facts = &mshr_at(&cache->mshrs, place)->facts;
    if (facts->demand) {
        uint64_t cycles = component_cycles_in(&cache->component, done - facts->start);
        cache->stats.timed_misses++;
        cache->stats.miss_cycles += cycles;
        cache->stats.miss_latency_histogram[latency_bucket(cycles)]++;
    }
    PROBE(&cache->component, spent, &cache->component, data, "miss", place->entry, facts->start, done);
    mshr_close(&cache->mshrs, place);
    cache_update_blocked(cache);
}

static void unblock_directory(struct cache *cache, const struct packet *data, tick_t when) {
    struct packet *unblock = cache_enqueue(cache, QUEUE_ACKS, data, 0, when);
    unblock->kind = PACKET_UNBLOCK;
    unblock->data_bytes = 0;
    address_below(cache, unblock);
}

NEVER_INLINE void cache_take_line(struct cache *cache, const struct packet *data) {
    uint64_t number = line_number(cache, data);
    struct mshr_place *place = mshr_find(&cache->mshrs, number);
    assert(place);
    struct mshr *mshr = mshr_at(&cache->mshrs, place);
    tick_t done = cache_edge(cache) + cache->fill_latency;
    DEBUG_LOG(&cache->component, DEBUG_CACHE, "receives 0x%" PRIx64 " for %" PRIu32 " requests", data->address,
              mshr->targets.count);
    cache->stats.bytes_from_below += cache->config.line;
    cache->component.progress++;
    if (UNLIKELY(cache->under_directory))
        unblock_directory(cache, data, done);

    struct line passing = {.number = number, .flags = granted_flags(cache, data)}, *line = &passing;
    bool lost = cache->needs_grants && data->state == LINE_INVALID;
    if (UNLIKELY(lost))
        cache->stats.prefetches_unused += mshr->facts.prefetch;
    else if (LIKELY(!mshr->facts.hands_over))
        line = install(cache, data, passing.flags | (mshr->facts.prefetch ? LINE_PREFETCHED : 0));
    serve_targets(cache, mshr, line, data, done);
    if (UNLIKELY(mshr->targets.count))
        send_request(cache, mshr, &packet_queue_at(&mshr->targets, 0)->packet, !lost, done);
    else
        cache_close_mshr(cache, place, data, done);
    if (UNLIKELY(passing.flags & LINE_DIRTY) && line == &passing)
        send_victim(cache, passing, data, done);
    cache_room_at(cache, done);
}

static NEVER_INLINE void await_link(struct cache *cache, const struct packet *data, tick_t arrival) {
    cache_enqueue(cache, QUEUE_ARRIVALS, data, 0, arrival);
}

static void receive_line(struct cache *cache, const struct packet *data) {
    tick_t now = component_now(&cache->component);
    tick_t arrival = max_u64(now, cache->state.link_up_free);
    cache->state.link_up_free = arrival + cache->line_transfer;
    if (UNLIKELY(arrival > now || cache->queues[QUEUE_ARRIVALS].count))
        await_link(cache, data, arrival);
    else if (cache->quick)
        cache_take_line_quickly(cache, data);
    else
        cache_take_line(cache, data);
}

static NEVER_INLINE bool receive_snoop(struct cache *cache, const struct packet *snoop) {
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
