/* What an access does to a cache's contents and counters, whether or not time is modelled. */
#include "cache/internal.h"

#include <inttypes.h>

_Static_assert((int)CAUSE_STORE == STRATA_STORE && (int)CAUSE_WRITEBACK == STRATA_WRITEBACK, "policies see causes");

struct strata_access policy_view(const struct cache *cache, const struct packet *packet, uint64_t number) {
    return (struct strata_access){.line = number,
                                  .pc = packet->pc,
                                  .set = tags_set(&cache->tags, number),
                                  .cause = apparent_cause(packet->cause),
                                  .core = packet->core};
}

enum miss_class cache_classify(struct cache *cache, uint64_t number, bool is_store) {
    cache_follow_trail(cache);
    return classifier_access(&cache->classifier, number, cache->config.write_allocate || !is_store);
}

/* Shows the access to the yardsticks, and returns the class it has if it missed. */
static enum miss_class watch(struct cache *cache, const struct packet *packet) {
    uint64_t number = line_number(cache, packet);
    if (cache->config.optimal && is_demand(cache, packet))
        cache->optimum.stats.optimal_misses += !optimum_access(&cache->optimum, tags_set(&cache->tags, number), number);
    return cache->config.classify ? cache_classify(cache, number, is_store(packet)) : MISS_UNCLASSIFIED;
}

static ALWAYS_INLINE enum miss_class count_access(struct cache *cache, const struct packet *packet,
                                                  const char *outcome) {
    DEBUG_LOG(&cache->component, DEBUG_CACHE, "%s 0x%" PRIx64 " from pc 0x%" PRIx64 ": %s", packet_kind_name(packet),
              packet->address, packet->pc, outcome);
    if (LIKELY(!(packet->flags & PACKET_SPANNING))) {
        cache->state.requests[packet->cause]++;
    } else if (cache->state.spanning_id != packet->id) {
        cache->state.requests[packet->cause]++;
        cache->state.spanning_id = packet->id;
        cache->state.spanning_missed = false;
    }
    return UNLIKELY(cache->watched) ? watch(cache, packet) : MISS_UNCLASSIFIED;
}

void count_miss(struct cache *cache, const struct packet *packet, const struct line *line) {
    enum miss_class kind = count_access(cache, packet, line ? "upgrade" : "miss");
    if (UNLIKELY(packet->flags & PACKET_SPANNING)) {
        if (cache->state.spanning_missed)
            return;
        cache->state.spanning_missed = true;
    }
    cache->state.missed[packet->cause]++;
    if (!is_demand(cache, packet))
        return;
    if (UNLIKELY(cache->agent) && snoop_explains_miss(cache, packet, line))
        kind = MISS_COHERENCE;
    if (UNLIKELY(cache->config.classify))
        classifier_count(&cache->classifier, kind);
    struct packet seen = *packet;
    seen.cause = apparent_cause(packet->cause);
    PROBE(&cache->component, missed, &cache->component, &seen, kind);
}

void count_merge(struct cache *cache, const struct packet *packet) {
    count_access(cache, packet, "merge");
    cache->stats.merges += is_demand(cache, packet);
}

static void refresh(struct cache *cache, const struct packet *packet, const struct line *line, bool first_use) {
    if (!cache->replacement) {
        if (cache->refreshes[packet->cause])
            tags_touch(&cache->tags, line);
    } else if (cache->replacement->on_hit) {
        struct strata_access access = policy_view(cache, packet, line->number);
        access.way = tags_way(&cache->tags, line);
        access.hit = true;
        access.prefetched = first_use;
        cache->replacement->on_hit(&cache->replacement_context, &access);
    }
}

bool count_hit(struct cache *cache, const struct packet *packet, struct line *line) {
    count_access(cache, packet, "hit");
    if (UNLIKELY(cache->config.perfect))
        return false;
    bool first_use = line->flags & LINE_PREFETCHED;
    cache->stats.prefetches_timely += first_use;
    line->flags &= ~LINE_PREFETCHED;
    refresh(cache, packet, line, first_use);
    return first_use;
}

void address_below(const struct cache *cache, struct packet *packet) {
    const struct cache_route *route = &cache->route;
    packet->destination = route->first;
    if (UNLIKELY(route->count > 1))
        packet->destination += (uint16_t)line_home(packet->address / route->bytes, route->count);
}

void note_sent_down(struct cache *cache, const struct packet *packet) {
    cache->stats.bytes_to_below += packet->data_bytes;
    DEBUG_LOG(&cache->component, DEBUG_CACHE, "sends %s 0x%" PRIx64, packet_kind_name(packet), packet->address);
    if (packet->kind != PACKET_EVICT && !(packet->flags & PACKET_UNANSWERED))
        PROBE(&cache->component, sent_down, &cache->component, packet);
}

static void pass_store_down(struct cache *cache, const struct packet *store, tick_t when) {
    struct packet write = *store;
    write.kind = PACKET_WRITEBACK;
    write.cause = CAUSE_STORE;
    write.flags = PACKET_PARTIAL;
    write.tag = write.data_bytes = store->size;
    cache_send_down(cache, &write, when);
}

static void turn_into_answer(struct packet *packet, unsigned state, unsigned flags) {
    packet->kind = PACKET_DATA;
    packet->state = (uint8_t)state;
    packet->flags = (uint16_t)flags;
    packet->data_bytes = packet->size;
}

static bool passes_dirt_up(const struct cache *cache, const struct packet *packet) {
    return hands_over(cache, packet) ||
           (cache->config.dirty_moves_up && cache->level && apparent_cause(packet->cause) != CAUSE_FETCH &&
            packet->size == cache->config.line && !(packet->flags & PACKET_SHARED));
}

void serve(struct cache *cache, struct line *line, struct packet *packet, tick_t when) {
    bool writable = line->flags & LINE_WRITABLE;
    unsigned flags = 0;
    if (!is_store(packet)) {
        if (UNLIKELY((line->flags & LINE_DIRTY) && passes_dirt_up(cache, packet))) {
            revoke_lease(cache, line);
            line->flags &= ~LINE_DIRTY;
            flags = PACKET_DIRTY;
        }
    } else if (UNLIKELY(cache->config.write_policy == WRITE_THROUGH && !cache->config.perfect)) {
        pass_store_down(cache, packet, when);
    } else if (writable) { /* otherwise a snoop overtook the line, and has already reported the store */
        line->flags |= LINE_DIRTY;
    }
    turn_into_answer(packet, writable && !(packet->flags & PACKET_SHARED) ? LINE_EXCLUSIVE : LINE_SHARED, flags);
}

void serve_resident(struct cache *cache, struct line *line, struct packet *packet, tick_t when) {
    bool leaves = hands_over(cache, packet) && !cache->config.perfect;
    packet->level = (uint8_t)cache->level;
    serve(cache, line, packet, when);
    if (leaves)
        remove_line(cache, line);
}

bool skips_fetch(const struct cache *cache, const struct packet *packet, const struct line *line) {
    return !line && is_store(packet) &&
           (!cache->config.write_allocate ||
            (!cache->config.full_writes_fetch && packet->size == cache->config.line && !cache->needs_grants));
}

void serve_without_fetch(struct cache *cache, struct packet *packet, tick_t when) {
    packet->level = (uint8_t)cache->level;
    if (cache->config.write_allocate) {
        serve(cache, install(cache, packet, LINE_WRITABLE), packet, when);
    } else {
        if (cache->config.write_policy != WRITE_DISCARD)
            pass_store_down(cache, packet, when);
        turn_into_answer(packet, LINE_INVALID, 0);
    }
}

void make_request(const struct cache *cache, struct packet *request, const struct packet *origin, bool present) {
    *request = *origin;
    request->kind = needs_right_to_write(cache, origin) ? PACKET_READ_EXCLUSIVE : PACKET_READ;
    request->address = origin->address >> cache->line_shift << cache->line_shift;
    request->tag = access_bytes(cache, origin);
    request->size = (uint16_t)cache->config.line;
    request->data_bytes = 0;
    request->flags = (origin->flags & (PACKET_HAS_COPY | PACKET_SPANNING)) | (present ? PACKET_HAS_COPY : 0);
}

uint32_t granted_flags(const struct cache *cache, const struct packet *data) {
    return (!cache->needs_grants || data->state >= LINE_EXCLUSIVE ? LINE_WRITABLE : 0) |
           (data->flags & PACKET_DIRTY ? LINE_DIRTY : 0);
}

static struct packet victim_packet(const struct cache *cache, struct line victim, const struct packet *origin) {
    bool dirty = victim.flags & LINE_DIRTY;
    return (struct packet){
        .address = victim.number << cache->line_shift,
        .id = origin->id,
        .size = (uint16_t)cache->config.line,
        .data_bytes = dirty || cache->above_exclusive ? (uint16_t)cache->config.line : 0,
        .core = origin->core,
        .space = origin->space,
        .kind = dirty ? PACKET_WRITEBACK : PACKET_EVICT,
        .cause = CAUSE_WRITEBACK,
        .state = victim.flags & LINE_WRITABLE ? LINE_EXCLUSIVE : LINE_SHARED,
    };
}

void report_if_last(struct cache *cache, uint64_t number, const struct packet *origin, tick_t when) {
    struct cache *agent = cache->agent;
    if (snoop_finds(agent, number))
        return;
    struct packet notice = victim_packet(agent, (struct line){.number = number}, origin);
    bool was_untimed = agent->untimed;
    agent->untimed = cache->untimed;
    cache_send_down(agent, &notice, when);
    agent->untimed = was_untimed;
}

NEVER_INLINE void send_victim(struct cache *cache, struct line victim, const struct packet *origin, tick_t when) {
    if (UNLIKELY(cache->config.write_policy == WRITE_DISCARD))
        victim.flags &= ~LINE_DIRTY;
    bool dirty = victim.flags & LINE_DIRTY, carries_data = dirty || cache->above_exclusive;
    bool sends = carries_data || (cache->config.eviction_notices && cache->above_cache);
    if (sends) {
        struct packet packet = victim_packet(cache, victim, origin);
        if (cache->under_directory && snoop_finds(cache, victim.number))
            packet.flags = PACKET_HAS_COPY;
        if (cache->config.eviction_notices)
            packet.flags |= PACKET_REFRESHES;
        cache->stats.writebacks += dirty;
        cache_send_down(cache, &packet, when);
    }
    if (UNLIKELY(cache->agent) && !(cache->under_directory ? sends : carries_data))
        report_if_last(cache, victim.number, origin, when);
}

static void tell_eviction(struct cache *cache, const struct line *line, const struct packet *packet) {
    revoke_lease(cache, line);
    cache->stats.prefetches_unused += !!(line->flags & LINE_PREFETCHED);
    if (UNLIKELY(cache->replacement && cache->replacement->on_evict)) {
        struct strata_access access = policy_view(cache, packet, line->number);
        access.way = tags_way(&cache->tags, line);
        cache->replacement->on_evict(&cache->replacement_context, &access);
    }
}

void remove_line(struct cache *cache, struct line *line) {
    tell_eviction(cache, line, &(struct packet){.cause = CAUSE_WRITEBACK});
    tags_remove(&cache->tags, line);
}

static ALWAYS_INLINE struct line *choose_way(struct cache *cache, const struct packet *packet, uint64_t number) {
    uint32_t set = tags_set(&cache->tags, number);
    struct line *line = tags_oldest(&cache->tags, set);
    if (LIKELY(!cache->replacement || line->number == NO_LINE))
        return line;
    struct strata_access access = policy_view(cache, packet, number);
    uint32_t way = cache->replacement->victim(&cache->replacement_context, &access);
    if (LIKELY(way < cache->config.ways))
        return tags_line(&cache->tags, set, way);
    struct error error;
    error_set(&error, "%s.replacement: %s chose way %" PRIu32 " of %" PRIu64 "; a victim must be below the ways",
              cache->component.name, cache->replacement->policy.name, way, cache->config.ways);
    component_fail(&cache->component, &error);
    return line;
}

static void tell_fill(struct cache *cache, const struct line *line, const struct packet *packet) {
    struct strata_access access = policy_view(cache, packet, line->number);
    access.way = tags_way(&cache->tags, line);
    access.prefetched = line->flags & LINE_PREFETCHED;
    if (cache->replacement && cache->replacement->on_fill)
        cache->replacement->on_fill(&cache->replacement_context, &access);
    if (cache->prefetcher && cache->prefetcher->on_fill) {
        access.line /= cache->tags.shape.slices;
        cache->prefetcher->on_fill(&cache->prefetcher_context, &access);
    }
}

/* `when` is the end of any hold on the victim. */
static void dispose(struct cache *cache, struct line victim, const struct packet *origin, tick_t when) {
    DEBUG_LOG(&cache->component, DEBUG_CACHE, "evicts %s 0x%" PRIx64, victim.flags & LINE_DIRTY ? "dirty" : "clean",
              victim.number << cache->line_shift);
    cache->stats.evictions++;
    if (UNLIKELY(cache->contested.count))
        map_remove(&cache->contested, victim.number);
    if (UNLIKELY(cache->config.inclusion == INCLUSION_INCLUSIVE)) {
        if (cache->directory)
            directory_recall(cache->directory, victim.number, origin);
        else if (snoop_back_invalidate(cache, victim.number, &when))
            victim.flags |= LINE_DIRTY;
    }
    send_victim(cache, victim, origin, when);
}

struct line *install(struct cache *cache, const struct packet *packet, uint32_t flags) {
    uint64_t number = line_number(cache, packet);
    struct line *line = tags_find(&cache->tags, number);
    if (UNLIKELY(line)) {
        cache->stats.prefetches_redundant += !!(flags & LINE_PREFETCHED);
        line->flags |= flags & ~LINE_PREFETCHED;
        return line;
    }
    line = choose_way(cache, packet, number);
    struct line victim = *line;
    if (LIKELY(victim.number != NO_LINE))
        tell_eviction(cache, line, packet);
    tags_replace(&cache->tags, line, number, flags);
    revoke_lease(cache, line);
    if (UNLIKELY(cache->replacement || cache->prefetcher))
        tell_fill(cache, line, packet);
    if (LIKELY(victim.number != NO_LINE))
        dispose(cache, victim, packet, cache->held_until ? cache->held_until[tags_slot(&cache->tags, line)] : 0);
    return line;
}

void absorb_victim(struct cache *cache, const struct packet *packet) {
    bool dirty = packet->kind == PACKET_WRITEBACK;
    DEBUG_LOG(&cache->component, DEBUG_CACHE, "takes %s 0x%" PRIx64, packet_kind_name(packet), packet->address);
    cache->stats.writebacks_received += dirty;
    if (cache->config.perfect)
        return;
    struct line victim = {.number = line_number(cache, packet), .flags = dirty ? LINE_DIRTY : 0};
    if (packet->state >= LINE_EXCLUSIVE || !cache->agent)
        victim.flags |= LINE_WRITABLE;
    struct line *line = tags_find(&cache->tags, victim.number);
    bool through = dirty && cache->config.write_policy == WRITE_THROUGH;
    uint32_t flags = through ? victim.flags & ~LINE_DIRTY : victim.flags;
    if (line) {
        line->flags |= packet->data_bytes ? flags : 0;
        refresh(cache, packet, line, false);
    } else if (packet->data_bytes == cache->config.line && cache->config.inclusion != INCLUSION_INCLUSIVE) {
        line = install(cache, packet, flags);
    }
    if (UNLIKELY(cache->config.classify) && line)
        cache_classify(cache, victim.number, false);
    if (through || (!line && dirty))
        send_victim(cache, victim, packet, 0);
}
