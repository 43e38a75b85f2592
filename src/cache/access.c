/* A request that comes as a packet: it hits, joins a miss in flight, or misses and waits in an MSHR for its line.
 *
 * One function, `access_line`, decides that for timed and untimed requests; `timed` is a constant, so the compiler
 * makes a copy for each. A timed request may be refused, and then nothing has changed. An untimed one is complete, down
 * to memory, when the call returns. */
#include "cache/counting.h"
#include "cache/lookups.h"
#include "cache/neighbours.h"
#include "cache/observers.h"

/* A prefetch that this cache treats as its own. */
static bool is_prefetch_order(const struct cache *cache, const struct packet *packet) {
    return packet->cause == CAUSE_PREFETCH && (cache->level == 0 || (packet->flags & PACKET_UNANSWERED));
}

static ALWAYS_INLINE bool needs_right_to_write(const struct cache *cache, const struct packet *packet) {
    return packet->kind == PACKET_READ_EXCLUSIVE || (is_store(packet) && cache->config.write_policy != WRITE_THROUGH);
}

static ALWAYS_INLINE bool satisfies(const struct cache *cache, const struct line *line, const struct packet *packet) {
    return line && (LIKELY(line->flags & LINE_WRITABLE) || !needs_right_to_write(cache, packet));
}

bool cache_refuse(struct cache *cache, const struct packet *packet) {
    stats_for(cache, packet)->refusals++;
    cache->state.wants_wake = true;
    return false;
}

/* The lines of one access that counts once make one hit or, if any of them misses, one miss. */
static NEVER_INLINE bool counts_as_access(struct cache *cache, const struct packet *packet, bool misses) {
    struct cache_state *state = &cache->state;
    bool first = state->spanning_id != packet->id;
    if (!first && (state->spanning_missed || !misses))
        return false;
    if (!first)
        count_accesses(cache, stats_for(cache, packet), packet->cause, OUTCOME_HIT, (uint64_t)-1);
    state->spanning_id = packet->id;
    state->spanning_missed = misses;
    return true;
}

/* Returns whether the packet was counted. */
static ALWAYS_INLINE bool count_packet(struct cache *cache, const struct packet *packet, enum access_outcome outcome,
                                       const char *name) {
    log_access(cache, packet, name);
    if (UNLIKELY(packet->flags & PACKET_SPANNING) && !counts_as_access(cache, packet, outcome == OUTCOME_MISS))
        return false;
    count_accesses(cache, stats_for(cache, packet), packet->cause, outcome, 1);
    return true;
}

/* Says why the access missed, to the statistics and to the analyses that watch. */
static NEVER_INLINE void explain_miss(struct cache *cache, const struct packet *packet, bool upgrade, bool counted) {
    enum miss_class kind = observe_with_yardsticks(cache, packet, cache->observers[packet->cause]);
    if (!counted || !is_demand(cache, packet->cause))
        return;
    if (cache->agent && snoop_explains_miss(cache, packet, upgrade))
        kind = MISS_COHERENCE;
    if (cache->config.classify)
        classifier_count(COUNTERS_FOR(&cache->component, &cache->classifier.stats, packet->core), kind);
    struct packet seen = *packet;
    seen.cause = apparent_cause(packet->cause);
    PROBE(&cache->component, missed, &cache->component, &seen, kind);
}

static NEVER_INLINE void pass_store_down(struct cache *cache, const struct packet *store, tick_t when) {
    struct packet write = *store;
    write.kind = PACKET_WRITEBACK;
    write.cause = CAUSE_STORE;
    write.flags = PACKET_PARTIAL;
    write.tag = write.data_bytes = store->size;
    cache_send_down(cache, &write, when);
}

static ALWAYS_INLINE void turn_into_answer(struct packet *packet, unsigned level, unsigned state, unsigned flags) {
    packet->kind = PACKET_DATA;
    packet->level = (uint8_t)level;
    packet->state = (uint8_t)state;
    packet->flags = (uint16_t)flags;
    packet->data_bytes = packet->size;
}

static ALWAYS_INLINE bool passes_dirt_up(const struct cache *cache, const struct packet *packet) {
    return hands_over(cache, packet) ||
           (cache->config.dirty_moves_up && cache->level && apparent_cause(packet->cause) != CAUSE_FETCH &&
            packet->size == cache->config.line && !(packet->flags & PACKET_SHARED));
}

/* Does the read or store to the line, and turns the packet into its answer. `level` is where the line was found. */
static ALWAYS_INLINE void serve(struct cache *cache, struct line *line, struct packet *packet, unsigned level,
                                tick_t when) {
    bool writable = line->flags & LINE_WRITABLE;
    unsigned flags = 0;
    if (!is_store(packet)) {
        if ((line->flags & LINE_DIRTY) && UNLIKELY(passes_dirt_up(cache, packet))) {
            line->flags &= ~LINE_DIRTY;
            flags = PACKET_DIRTY;
        }
    } else if (UNLIKELY(cache->config.write_policy == WRITE_THROUGH && !cache->config.perfect)) {
        pass_store_down(cache, packet, when);
    } else if (writable) { /* otherwise a snoop overtook the line, and has already reported the store */
        line->flags |= LINE_DIRTY;
    }
    turn_into_answer(packet, level, writable && !(packet->flags & PACKET_SHARED) ? LINE_EXCLUSIVE : LINE_SHARED, flags);
}

static ALWAYS_INLINE void send_answer(struct cache *cache, const struct packet *answer, uint32_t port, tick_t when) {
    if (UNLIKELY(cache->directory))
        directory_grant(cache->directory, answer);
    struct port *above = cache->uppers[port].port.peer;
    if (above->ops->receive_at)
        above->ops->receive_at(above, answer, when);
    else
        cache_enqueue(cache, QUEUE_ANSWERS, answer, port, when)->destination = answer->source;
}

void cache_answer(struct cache *cache, const struct packet *answer, uint32_t port, tick_t when) {
    send_answer(cache, answer, port, when);
}

/* A store that a cache above passed on gets no answer. */
static ALWAYS_INLINE bool wants_answer(const struct packet *packet) {
    return packet->kind != PACKET_WRITEBACK;
}

/* Turns a copy of the packet into the read that brings in its line. */
static ALWAYS_INLINE void turn_into_request(const struct cache *cache, struct packet *packet, bool present) {
    packet->kind = needs_right_to_write(cache, packet) ? PACKET_READ_EXCLUSIVE : PACKET_READ;
    packet->address &= -cache->config.line;
    packet->tag = access_bytes(cache, packet);
    packet->size = (uint16_t)cache->config.line;
    packet->data_bytes = 0;
    packet->flags =
        (packet->flags & (PACKET_HAS_COPY | PACKET_SPANNING)) | (present ? PACKET_HAS_COPY : 0) | cache->request_flags;
}

static ALWAYS_INLINE void send_request(struct cache *cache, struct mshr *mshr, const struct packet *origin,
                                       bool present, tick_t when) {
    struct packet *request = cache_enqueue(cache, QUEUE_REQUESTS, origin, 0, when);
    turn_into_request(cache, request, present);
    mshr->state.exclusive = request->kind == PACKET_READ_EXCLUSIVE;
    address_below(cache, request);
    expect_below(cache, request);
}

static ALWAYS_INLINE void evict_before_reading(struct cache *cache, const struct packet *origin, bool present) {
    if (UNLIKELY(cache->config.evict_first) && !present && !hands_over(cache, origin))
        cache_make_room(cache, origin);
}

static ALWAYS_INLINE struct mshr *send_for(struct cache *cache, const struct packet *origin, bool present,
                                           tick_t start) {
    struct mshr *mshr = mshr_open(&cache->mshrs, line_number(cache, origin), start);
    send_request(cache, mshr, origin, present, start + cache->miss_latency);
    cache_update_blocked(cache);
    return mshr;
}

struct mshr *cache_send_for(struct cache *cache, const struct packet *origin, bool present, tick_t start) {
    return send_for(cache, origin, present, start);
}

static ALWAYS_INLINE void fetch_now(struct cache *cache, const struct packet *origin, bool present,
                                    struct packet *data) {
    *data = *origin;
    turn_into_request(cache, data, present);
    data->level = LEVEL_MEMORY;
    cache_send_down(cache, data, 0);
    stats_for(cache, origin)->bytes_from_below += cache->config.line;
}

void cache_fetch_now(struct cache *cache, const struct packet *origin, bool present, struct packet *data) {
    fetch_now(cache, origin, present, data);
}

static ALWAYS_INLINE void add_target(struct cache *cache, struct mshr *mshr, const struct packet *packet, uint32_t port,
                                     tick_t start) {
    packet_queue_append(&mshr->targets, start, port)->packet = *packet;
    mshr->state.hands_over |= hands_over(cache, packet);
}

static ALWAYS_INLINE bool writes_around(const struct cache *cache, const struct packet *packet) {
    return is_store(packet) && !cache->config.write_allocate;
}

/* Whether a miss can be served with no read from below. The kernel zeroes whole lines, so where a cache above has to
 * ask for the right to write one, it needs no data either. */
static ALWAYS_INLINE bool skips_fetch(const struct cache *cache, const struct packet *packet, const struct line *line) {
    bool overwrites = packet->cause == CAUSE_KERNEL || (is_store(packet) && !cache->config.full_writes_fetch);
    return !line &&
           (writes_around(cache, packet) || (overwrites && packet->size == cache->config.line && !cache->needs_grants));
}

static NEVER_INLINE void serve_without_fetch(struct cache *cache, struct packet *packet, tick_t when) {
    packet->level = LEVEL_MEMORY;
    if (!writes_around(cache, packet)) {
        struct line passing = {.flags = LINE_WRITABLE};
        serve(cache, hands_over(cache, packet) ? &passing : cache_fill(cache, packet, passing.flags), packet,
              cache->level, when);
        return;
    }
    if (cache->config.write_policy != WRITE_DISCARD)
        pass_store_down(cache, packet, when);
    turn_into_answer(packet, cache->level, LINE_INVALID, 0);
}

/* One request on its way through `access_line`. */
struct request {
    const struct packet *packet;
    struct packet *answer; /* the packet itself if it is untimed, and otherwise room for a copy */
    uint32_t port;
    tick_t start; /* of its look-up */
    unsigned observers;
    bool timed;
};

/* `line` is NULL in a perfect cache. */
static ALWAYS_INLINE bool hit(struct cache *cache, struct request request, struct line *line) {
    const struct packet *packet = request.packet;
    if (request.timed && UNLIKELY(cache->config.write_policy == WRITE_THROUGH) && is_store(packet) &&
        writes_are_full(cache))
        return cache_refuse(cache, packet);
    count_packet(cache, packet, OUTCOME_HIT, "hit");
    if (request.timed)
        count_hit_time(cache, stats_for(cache, packet), packet->cause, 1);
    if (request.timed)
        *request.answer = *packet;
    observe_hit(cache, request.answer, line, request.start, request.observers);
    bool leaves = line && hands_over(cache, packet);
    struct line always = {.flags = LINE_WRITABLE};
    serve(cache, line ? line : &always, request.answer, cache->level, request.start + cache->miss_latency);
    if (leaves)
        remove_line(cache, line, packet);
    if (request.timed) {
        tick_t done = request.start + cache->latency;
        if (LIKELY(wants_answer(packet)))
            send_answer(cache, request.answer, request.port, done);
        PROBE(&cache->component, spent, &cache->component, packet, "hit", cache->mshrs.size, request.start, done);
    }
    return true;
}

static ALWAYS_INLINE bool merge(struct cache *cache, struct request request, struct mshr *mshr) {
    const struct packet *packet = request.packet;
    if (UNLIKELY(mshr->targets.count >= cache->config.mshr_targets))
        return cache_refuse(cache, packet);
    count_packet(cache, packet, OUTCOME_MERGE, "merge");
    bool late_prefetch = mshr->state.prefetch;
    if (UNLIKELY(request.observers & OBSERVERS_RARE))
        observe_rarely(cache, packet,
                       (struct lookup){NULL, request.start, request.observers, OUTCOME_MERGE, late_prefetch});
    if (late_prefetch)
        stats_for(cache, packet)->prefetches_late++;
    mshr->state.prefetch = false;
    add_target(cache, mshr, packet, request.port, request.start);
    if (request.observers & OBSERVER_FIRST_USES)
        train_prefetcher(cache, packet, NULL, false, late_prefetch, request.start);
    return true;
}

/* `line` is the line if it is present without the right to write. */
static ALWAYS_INLINE bool miss(struct cache *cache, struct request request, const struct line *line) {
    const struct packet *packet = request.packet;
    bool fetches = !skips_fetch(cache, packet, line);
    if (request.timed && UNLIKELY(writes_are_full(cache) || is_backed_up(cache, QUEUE_ACKS) ||
                                  (fetches && mshr_file_is_full(&cache->mshrs))))
        return cache_refuse(cache, packet);
    bool counted = count_packet(cache, packet, OUTCOME_MISS, line ? "upgrade" : "miss");
    if (UNLIKELY((request.observers & OBSERVERS_RARE) || cache->agent || cache->component.probes)) {
        explain_miss(cache, packet, line, counted);
        if (request.observers & OBSERVER_DETAILED)
            detailed_see_lookup(cache, packet,
                                (struct lookup){NULL, request.start, request.observers, OUTCOME_MISS, false});
    }
    if (LIKELY(fetches))
        evict_before_reading(cache, packet, line);
    /* The request takes its MSHR before its prefetches do, and the prefetcher sees it before it sees the fill. */
    if (request.timed && LIKELY(fetches)) {
        struct mshr *mshr = send_for(cache, packet, line, request.start);
        mshr->state.demand = is_demand(cache, packet->cause);
        add_target(cache, mshr, packet, request.port, request.start);
    }
    if (request.observers & OBSERVER_FIRST_USES)
        train_prefetcher(cache, packet, NULL, false, false, request.start);
    if (UNLIKELY(!fetches)) {
        *request.answer = *packet;
        serve_without_fetch(cache, request.answer, request.start + cache->miss_latency);
        count_wait(cache, packet, request.timed ? cache->latency : 0);
        if (request.timed && wants_answer(packet))
            cache_answer(cache, request.answer, request.port, request.start + cache->latency);
    } else if (!request.timed) {
        struct packet data;
        fetch_now(cache, packet, line, &data);
        struct line passing = {.flags = (uint16_t)granted_flags(cache, &data)};
        serve(cache, hands_over(cache, packet) ? &passing : cache_fill(cache, &data, passing.flags), request.answer,
              data.level, 0);
    }
    return true;
}

static ALWAYS_INLINE bool access_line(struct cache *cache, struct request request) {
    uint64_t number = line_number(cache, request.packet);
    struct line *line = tags_find(&cache->tags, number);
    if (UNLIKELY(cache->neighbours) && line)
        line = neighbours_look_up(cache, line, request.packet, request.start);
    if (satisfies(cache, line, request.packet) || UNLIKELY(cache->config.perfect))
        return hit(cache, request, line);
    struct mshr *mshr = request.timed ? mshr_find(&cache->mshrs, number) : NULL;
    return mshr ? merge(cache, request, mshr) : miss(cache, request, line);
}

bool cache_accept(struct cache *cache, const struct packet *packet, uint32_t port) {
    if (UNLIKELY(cache->blocked || is_backed_up(cache, QUEUE_ANSWERS)))
        return cache_refuse(cache, packet);
    tick_t edge = cache_edge(cache), start = lookup_find_start(cache, edge);
    if (UNLIKELY(start == TICK_NEVER))
        return cache_refuse(cache, packet);
    struct packet answer;
    if (is_victim(packet)) {
        if (packet->data_bytes && writes_are_full(cache))
            return cache_refuse(cache, packet);
        absorb_victim(cache, packet);
    } else if (!access_line(cache,
                            (struct request){packet, &answer, port, start, cache->observers[packet->cause], true})) {
        return false;
    }
    lookup_start(cache, start);
    count_wait(cache, packet, start - edge);
    cache->component.progress++;
    return true;
}

static ALWAYS_INLINE void note_sender(struct port *port, const struct packet *packet) {
    struct upper *upper = CONTAINER_OF(port, struct upper, port);
    upper->state.core = packet->core;
    upper->state.space = packet->space;
}

bool cache_receive_from_above(struct port *port, const struct packet *packet) {
    struct cache *cache = cache_of(port->owner);
    note_sender(port, packet);
    hit_log_catch_up(cache);
    if (cache->repeats_shown && cache->front) /* the instruction's next hit is no repeat */
        *front_repeat(cache, packet->pc) = 0;
    if (is_prefetch_order(cache, packet)) {
        prefetch_line(cache, packet, line_number(cache, packet), cache_edge(cache));
        return true;
    }
    if (UNLIKELY(cache->directory))
        return directory_receive(cache->directory, packet, port->index);
    return cache_accept(cache, packet, port->index);
}

static ALWAYS_INLINE void perform(struct cache *cache, struct packet *packet) {
    unsigned unseen_by = packet->flags & PACKET_UNTRAINED ? OBSERVER_PREFETCHER | OBSERVER_FIRST_USES : 0;
    unsigned observers = cache->observers[packet->cause] & ~unseen_by;
    if (is_victim(packet))
        absorb_victim(cache, packet);
    else
        access_line(cache, (struct request){.packet = packet, .answer = packet, .observers = observers});
}

void cache_perform(struct cache *cache, struct packet *packet) {
    perform(cache, packet);
}

/* A prefetch below the first level waits for the cache's next read. Made sooner, it could evict the line that is on
 * its way up, which no snoop would then find. */
void cache_functional_from_above(struct port *port, struct packet *packet) {
    struct cache *cache = cache_of(port->owner);
    bool was_untimed = cache->untimed;
    if (cache->level == 0) /* the host's misses on the second level then overlap the work of the first */
        expect_below(cache, packet);
    else if (cache->level > 1)
        tags_expect(&cache->tags, line_number(cache, packet));
    note_sender(port, packet);
    untimed_catch_up(cache);
    cache->untimed = true;
    if (UNLIKELY(cache->prefetches.count) && !is_victim(packet) && !was_untimed)
        prefetch_issue_waiting(cache);
    if (UNLIKELY(is_prefetch_order(cache, packet)))
        prefetch_line(cache, packet, line_number(cache, packet), 0);
    else if (UNLIKELY(cache->directory))
        directory_perform(cache->directory, packet, port->index);
    else
        perform(cache, packet);
    if (UNLIKELY(cache->prefetches.count) && cache->level == 0)
        prefetch_issue_waiting(cache);
    cache->untimed = was_untimed;
}

/* Answers the targets that the line satisfies, and leaves the others in the MSHR. */
static ALWAYS_INLINE void serve_targets(struct cache *cache, struct mshr *mshr, struct line *line,
                                        const struct packet *data, tick_t done, bool lost) {
    struct queued_packet *target = mshr->targets.items, *end = target + mshr->targets.count;
    uint64_t critical_word = target->packet.address;
    mshr->targets.count = 0;
    do {
        struct packet *packet = &target->packet;
        if (UNLIKELY(!satisfies(cache, line, packet) && !mshr->state.exclusive)) {
            mshr->targets.items[mshr->targets.count++] = *target;
            continue;
        }
        bool answered = wants_answer(packet);
        count_wait(cache, packet, done - min_u64(target->when, done));
        serve(cache, line, packet, data->level, done);
        if (UNLIKELY(lost))
            packet->state = LINE_INVALID;
        tick_t rest_of_line = packet->address == critical_word ? 0 : cache->config.merge_latency;
        if (LIKELY(answered))
            send_answer(cache, packet, target->port, done + rest_of_line * cache->component.period);
    } while (++target < end);
}

static ALWAYS_INLINE void close_mshr(struct cache *cache, struct mshr *mshr, const struct packet *data, tick_t done) {
    if (mshr->state.demand) {
        struct cache_stats *stats = stats_for(cache, data);
        uint64_t cycles = component_cycles_in(&cache->component, done - mshr->state.start);
        stats->timed_misses++;
        stats->miss_cycles += cycles;
        stats->miss_latency_histogram[latency_bucket(cycles)]++;
    }
    PROBE(&cache->component, spent, &cache->component, data, "miss", (unsigned)(mshr - cache->mshrs.entries - 1),
          mshr->state.start, done);
    mshr_close(&cache->mshrs, mshr);
    cache_update_blocked(cache);
}

static NEVER_INLINE void unblock_directory(struct cache *cache, const struct packet *data, tick_t when) {
    struct packet *unblock = cache_enqueue(cache, QUEUE_ACKS, data, 0, when);
    unblock->kind = PACKET_UNBLOCK;
    unblock->data_bytes = 0;
    address_below(cache, unblock);
}

/* The line came without the right to write, which some of its targets need. */
static NEVER_INLINE void ask_again(struct cache *cache, struct mshr *mshr, bool present, tick_t when) {
    send_request(cache, mshr, &mshr->targets.items->packet, present, when);
}

void cache_take_line(struct cache *cache, const struct packet *data) {
    uint64_t number = line_number(cache, data);
    struct mshr *mshr = mshr_find(&cache->mshrs, number);
    assert(mshr && "a line arrives only if it was asked for");
    tick_t done = cache_edge(cache) + cache->fill_latency;
    DEBUG_LOG(&cache->component, DEBUG_CACHE, "receives 0x%" PRIx64 " for %" PRIu32 " requests", data->address,
              mshr->targets.count);
    stats_for(cache, data)->bytes_from_below += cache->config.line;
    cache->component.progress++;
    if (UNLIKELY(cache->under_directory))
        unblock_directory(cache, data, done);

    struct line passing = {.number = number, .flags = (uint16_t)granted_flags(cache, data)}, *line = &passing;
    bool lost = UNLIKELY(cache->needs_grants) && data->state == LINE_INVALID; /* to a snoop, on its way here */
    if (lost)
        stats_for(cache, data)->prefetches_unused += mshr->state.prefetch;
    else if (LIKELY(!mshr->state.hands_over))
        line = cache_fill(cache, data, passing.flags | (mshr->state.prefetch ? LINE_PREFETCHED : 0));
    if (mshr->targets.count)
        serve_targets(cache, mshr, line, data, done, lost);
    if (UNLIKELY(mshr->targets.count))
        ask_again(cache, mshr, !lost, done);
    else
        close_mshr(cache, mshr, data, done);
    if (UNLIKELY(passing.flags & LINE_DIRTY) && line == &passing)
        send_victim(cache, passing, origin_of(cache, NULL, data), data, done);
    cache_room_at(cache, done);
}
