/* Short cuts through timing.c and lines.c, for the demands and the fills of a cache whose settings rule out most of
 * what those must consider. They change no result. What is rare goes the general way. */
#include "cache/lookups.h"

#include <assert.h>

bool cache_can_be_quick(const struct cache *cache) {
    return cache_is_simple(cache) && cache->config.write_policy == WRITE_BACK && !component_may_log(&cache->component);
}

/* Every line here may be written. */
static ALWAYS_INLINE void turn_into_data(struct packet *packet, unsigned level) {
    packet->kind = PACKET_DATA;
    packet->level = (uint8_t)level;
    packet->state = LINE_EXCLUSIVE;
    packet->data_bytes = packet->size;
}

static ALWAYS_INLINE void answer(struct cache *cache, const struct packet *request, uint32_t port, unsigned level,
                                 tick_t when) {
    struct port *above = cache->uppers[port].peer;
    if (above->ops->receive_at) {
        struct packet data = *request;
        turn_into_data(&data, level);
        above->ops->receive_at(above, &data, when);
    } else {
        struct packet *data = cache_enqueue(cache, QUEUE_ANSWERS, request, port, when);
        turn_into_data(data, level);
        data->destination = request->source;
    }
}

static NEVER_INLINE void classify(struct cache *cache, const struct packet *packet, bool missed) {
    enum miss_class kind = cache_classify(cache, line_number(cache, packet), packet->kind == PACKET_WRITE);
    if (!missed || !is_demand(cache, packet))
        return;
    classifier_count(&cache->classifier, kind);
    PROBE(&cache->component, missed, &cache->component, packet, kind);
}

static ALWAYS_INLINE void count_miss_quickly(struct cache *cache, const struct packet *packet) {
    cache->state.missed[packet->cause]++;
    if (UNLIKELY(cache->watched))
        classify(cache, packet, true);
    else if (is_demand(cache, packet))
        PROBE(&cache->component, missed, &cache->component, packet, MISS_UNCLASSIFIED);
}

static ALWAYS_INLINE void count_merge_quickly(struct cache *cache, const struct packet *packet) {
    cache->stats.merges += is_demand(cache, packet);
    if (UNLIKELY(cache->watched))
        classify(cache, packet, false);
}

static ALWAYS_INLINE void accept_hit(struct cache *cache, const struct packet *packet, struct line *line, uint32_t port,
                                     tick_t start) {
    if (UNLIKELY(cache->watched))
        classify(cache, packet, false);
    line->flags |= packet->kind == PACKET_WRITE ? LINE_DIRTY : 0;
    if (LIKELY(cache->refreshes[packet->cause]))
        narrow_touch(&cache->tags.narrow[line->set], line->way);
    answer(cache, packet, port, cache->level, start + cache->latency);
    PROBE(&cache->component, spent, &cache->component, packet, "hit", cache->mshrs.size, start, start + cache->latency);
}

static ALWAYS_INLINE struct mshr *accept_miss(struct cache *cache, const struct packet *packet, uint64_t number,
                                              tick_t start) {
    count_miss_quickly(cache, packet);
    struct mshr_facts facts = {start, .exclusive = packet->kind != PACKET_READ, .demand = is_demand(cache, packet),
                               .quick = true};
    struct mshr *mshr = mshr_open(&cache->mshrs, number, facts);
    struct packet *request = cache_enqueue(cache, QUEUE_REQUESTS, packet, 0, start + cache->miss_latency);
    request->kind = facts.exclusive ? PACKET_READ_EXCLUSIVE : PACKET_READ;
    request->address = number << cache->line_shift;
    request->tag = access_bytes(cache, packet);
    request->size = (uint16_t)cache->config.line;
    request->data_bytes = 0;
    request->flags = cache->request_flags;
    address_below(cache, request);
    expect_below(cache, packet);
    cache_update_blocked(cache);
    return mshr;
}

INLINES_ALL bool cache_accept_quickly(struct cache *cache, const struct packet *packet, uint32_t port) {
    if (UNLIKELY(packet->cause > CAUSE_WALK || packet->flags || cache->blocked ||
                 cache->state.stalled & 1U << QUEUE_ANSWERS))
        return cache_accept(cache, packet, port);
    tick_t edge = cache_edge(cache), start = lookup_find_start(cache, edge);
    if (UNLIKELY(start == TICK_NEVER))
        return cache_refuse(cache);
    uint64_t number = line_number(cache, packet);
    unsigned way;
    struct line *line = narrow_find(&cache->tags, tags_masked_set(&cache->tags, number), number, &way);
    if (line) {
        if (UNLIKELY(line->flags & LINE_PREFETCHED))
            return cache_accept(cache, packet, port);
        accept_hit(cache, packet, line, port, start);
    } else {
        const struct mshr_place *place = mshr_find(&cache->mshrs, number);
        struct mshr *mshr = place ? mshr_at(&cache->mshrs, place) : NULL;
        if (UNLIKELY(mshr ? !mshr->facts.quick || mshr->targets.count >= cache->config.mshr_targets
                          : writes_are_full(cache) || cache->mshrs.busy == cache->mshrs.size))
            return cache_accept(cache, packet, port);
        if (mshr)
            count_merge_quickly(cache, packet);
        else
            mshr = accept_miss(cache, packet, number, start);
        packet_queue_append(&mshr->targets, start, port)->packet = *packet;
    }
    cache->state.requests[packet->cause]++;
    lookup_start(cache, start);
    note_wait(cache, packet, start - edge);
    cache->component.progress++;
    return true;
}

/* The line must be absent. */
static ALWAYS_INLINE struct line *bring_in(struct cache *cache, const struct packet *data, uint32_t set,
                                           uint64_t number) {
    struct tags *tags = &cache->tags;
    struct line *line = narrow_renew(tags, set, number), victim = *line;
    line->number = number;
    line->flags = LINE_WRITABLE;
    line->ever_filled = true;
    if (UNLIKELY(victim.number == NO_LINE))
        return line;
    revoke_lease(cache, &victim);
    cache->stats.evictions++;
    if (victim.flags != LINE_WRITABLE || cache->above_exclusive) {
        cache->stats.prefetches_unused += !!(victim.flags & LINE_PREFETCHED);
        send_victim(cache, victim, data, cache->held_until ? cache->held_until[tags_slot(tags, line)] : 0);
    }
    return line;
}

INLINES_ALL void cache_take_line_quickly(struct cache *cache, const struct packet *data) {
    uint64_t number = line_number(cache, data);
    uint32_t set = tags_masked_set(&cache->tags, number);
    struct mshr_place *place = mshr_find(&cache->mshrs, number);
    assert(place);
    struct mshr *mshr = mshr_at(&cache->mshrs, place);
    unsigned way;
    if (UNLIKELY(!mshr->facts.quick || data->flags & PACKET_DIRTY || narrow_find(&cache->tags, set, number, &way))) {
        cache_take_line(cache, data);
        return;
    }
    tick_t done = cache_edge(cache) + cache->fill_latency;
    tick_t whole_line = done + cache->config.merge_latency * cache->component.period;
    cache->stats.bytes_from_below += cache->config.line;
    cache->component.progress++;
    struct line *line = bring_in(cache, data, set, number);
    /* Targets are never popped, so they lie side by side. */
    const struct queued_packet *first = mshr->targets.items, *target = first, *end = first + mshr->targets.count;
    do {
        const struct packet *packet = &target->packet;
        note_wait(cache, packet, done - min_u64(target->when, done));
        line->flags |= packet->kind == PACKET_WRITE ? LINE_DIRTY : 0;
        answer(cache, packet, target->port, data->level, packet->address == first->packet.address ? done : whole_line);
    } while (++target < end);
    mshr->targets.count = 0;
    if (cache->grants_leases)
        cache_grant_lease(cache, line);
    else
        revoke_lease(cache, line);
    cache_close_mshr(cache, place, data, done);
    cache_room_at(cache, done);
}
