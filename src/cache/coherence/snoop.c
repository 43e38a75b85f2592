/* Taking a line away from one core's caches, for a directory or for an inclusive cache among them.
 *
 * A snoop acts on all of those caches at once, and on the packets between them. A line on its way up keeps only the
 * state that is left: it still serves the requests that it was sent for, so every miss makes progress. The answer
 * waits until that line has arrived and every hold on the line has ended. */
#include "cache/internal.h"

#include <inttypes.h>

enum { ACCESS_SIZE_SHIFT = 32 };

struct snoop {
    uint64_t address, bytes;
    enum line_state leaves;
    bool by_core;          /* for another core's access, not for an eviction below */
    uint64_t wanted_bytes; /* by that access */
    /* What was found. */
    enum line_state held;
    bool dirty, copy_stays;
    tick_t done;
};

/* The offset in the line, below the size. */
static uint64_t byte_range(const struct cache *cache, const struct packet *packet, uint64_t size) {
    return (packet->virtual_address & (cache->config.line - 1)) | max_u64(size, 1) << ACCESS_SIZE_SHIFT;
}

static bool ranges_overlap(uint64_t first, uint64_t second) {
    uint32_t start = (uint32_t)first, other_start = (uint32_t)second;
    return start < other_start + (second >> ACCESS_SIZE_SHIFT) && other_start < start + (first >> ACCESS_SIZE_SHIFT);
}

static void note_found(struct snoop *snoop, enum line_state state, bool dirty, tick_t busy_until) {
    snoop->held = state > snoop->held ? state : snoop->held;
    snoop->dirty |= dirty;
    snoop->done = max_u64(snoop->done, busy_until);
}

static void tell_core_of_loss(struct cache *cache, uint64_t number) {
    for (unsigned port = 0; port < cache->upper_count; port++) {
        struct port *above = cache->uppers[port].port.peer;
        if (above && above->ops->lose_line)
            above->ops->lose_line(above, number << cache->line_shift);
    }
}

static void snoop_line(struct cache *cache, struct snoop *snoop, uint64_t number) {
    struct line *line = tags_find(&cache->tags, number);
    if (snoop->by_core && (line || mshr_find(&cache->mshrs, number))) {
        *map_at(&cache->contested, number) = snoop->wanted_bytes;
        if (snoop->leaves == LINE_INVALID)
            tell_core_of_loss(cache, number);
    }
    if (!line)
        return;
    bool writable = line->flags & LINE_WRITABLE;
    note_found(snoop, writable ? LINE_EXCLUSIVE : LINE_SHARED,
               (line->flags & LINE_DIRTY) && cache->config.write_policy != WRITE_DISCARD, held_until(cache, line));
    DEBUG_LOG(&cache->component, DEBUG_CACHE, "%s 0x%" PRIx64, snoop->leaves ? "shares" : "loses",
              number << cache->line_shift);
    if (snoop->leaves == LINE_SHARED) {
        cache->sharing.downgrades += writable;
        line->flags &= ~(LINE_WRITABLE | LINE_DIRTY);
        snoop->copy_stays = true;
        return;
    }
    if (snoop->by_core) {
        cache->sharing.invalidations++;
    } else {
        cache->stats.back_invalidations++;
        map_remove(&cache->contested, number);
    }
    remove_line(cache, line, NULL);
}

static bool covers(const struct snoop *snoop, const struct packet *packet) {
    return packet->address - snoop->address < snoop->bytes;
}

static bool carries_line_up(const struct queued_packet *item) {
    return item->packet.kind == PACKET_DATA && item->packet.state != LINE_INVALID;
}

static bool carries_line_down(const struct queued_packet *item) {
    return is_victim(&item->packet) && item->packet.data_bytes && !item->cancelled;
}

static void snoop_lines_going_up(struct packet_queue *queue, struct snoop *snoop) {
    for (uint32_t i = 0; i < queue->count; i++) {
        struct queued_packet *item = packet_queue_at(queue, i);
        struct packet *data = &item->packet;
        if (!carries_line_up(item) || !covers(snoop, data))
            continue;
        bool will_be_written = data->cause == CAUSE_STORE && data->state >= LINE_EXCLUSIVE;
        note_found(snoop, data->state, will_be_written || (data->flags & PACKET_DIRTY), item->when);
        data->state = snoop->leaves;
        data->flags &= ~PACKET_DIRTY;
        snoop->copy_stays |= snoop->leaves;
    }
}

static void snoop_lines_going_down(struct packet_queue *queue, struct snoop *snoop) {
    for (uint32_t i = 0; i < queue->count; i++) {
        struct queued_packet *item = packet_queue_at(queue, i);
        if (carries_line_down(item) && covers(snoop, &item->packet)) {
            note_found(snoop, item->packet.state, item->packet.kind == PACKET_WRITEBACK, item->when);
            item->cancelled = true;
        }
    }
}

static void snoop_cache(struct cache *cache, struct snoop *snoop, tick_t start);

static void snoop_above(struct cache *cache, struct snoop *snoop, tick_t start) {
    if (cache->level == 0)
        return;
    snoop_lines_going_up(&cache->queues[QUEUE_ANSWERS], snoop);
    for (unsigned port = 0; port < cache->upper_count; port++) {
        struct cache *above = cache_above(cache, port);
        if (above) {
            snoop_lines_going_up(&above->queues[QUEUE_ARRIVALS], snoop);
            snoop_cache(above, snoop, start);
        }
    }
}

/* A cache takes its hit latency to give a line up, and passes the snoop on after its miss latency. */
static void snoop_cache(struct cache *cache, struct snoop *snoop, tick_t start) {
    uint64_t first = snoop->address >> cache->line_shift;
    hit_log_catch_up(cache);
    for (uint64_t i = 0; i < snoop->bytes >> cache->line_shift; i++) {
        if (tags_find(&cache->tags, first + i))
            snoop->done = max_u64(snoop->done, start + cache->latency);
        snoop_line(cache, snoop, first + i);
    }
    snoop_lines_going_down(&cache->queues[QUEUE_REQUESTS], snoop);
    snoop_above(cache, snoop, start + cache->miss_latency);
}

bool snoop_back_invalidate(struct cache *cache, uint64_t number, tick_t *when) {
    struct snoop snoop = {.address = number << cache->line_shift, .bytes = cache->config.line, .done = *when};
    snoop_above(cache, &snoop, cache_edge(cache));
    *when = snoop.done;
    return snoop.dirty;
}

tick_t snoop_apply(struct cache *cache, struct packet *packet) {
    tick_t start = cache_edge(cache);
    struct snoop snoop = {
        .address = packet->address,
        .bytes = cache->config.line,
        .leaves = packet->kind == PACKET_DOWNGRADE ? LINE_SHARED : LINE_INVALID,
        .by_core = packet->cause != CAUSE_WRITEBACK,
        .wanted_bytes = byte_range(cache, packet, packet->tag),
        .done = start + cache->miss_latency,
    };
    snoop_cache(cache, &snoop, start);
    uint64_t *departing_dirty = map_find(&cache->departing, line_number(cache, packet));
    if (departing_dirty && *departing_dirty) {
        note_found(&snoop, LINE_EXCLUSIVE, true, 0);
        *departing_dirty = false;
    }
    bool supplies = snoop.dirty || (snoop.by_core && snoop.held >= LINE_EXCLUSIVE);
    packet->kind = PACKET_SNOOP_ACK;
    packet->state = (uint8_t)snoop.held;
    packet->flags = (snoop.dirty ? PACKET_DIRTY : 0) | (snoop.copy_stays ? PACKET_HAS_COPY : 0);
    packet->data_bytes = supplies ? (uint16_t)cache->config.line : 0;
    cache->stats.bytes_to_below += packet->data_bytes;
    cache->component.progress++;
    return snoop.done;
}

static bool queue_has(const struct cache *cache, enum cache_queue kind, uint64_t number,
                      bool (*carries_line)(const struct queued_packet *)) {
    const struct packet_queue *queue = &cache->queues[kind];
    for (uint32_t i = 0; i < queue->count; i++) {
        const struct queued_packet *item = packet_queue_at(queue, i);
        if (line_number(cache, &item->packet) == number && carries_line(item))
            return true;
    }
    return false;
}

bool snoop_finds(const struct cache *cache, uint64_t number) {
    if (tags_find(&cache->tags, number) || (cache->under_directory && mshr_find(&cache->mshrs, number)))
        return true;
    if (cache->level == 0)
        return false;
    for (unsigned port = 0; port < cache->upper_count; port++) {
        const struct cache *above = cache_above(cache, port);
        if (above && (snoop_finds(above, number) || queue_has(above, QUEUE_ARRIVALS, number, carries_line_up) ||
                      queue_has(above, QUEUE_REQUESTS, number, carries_line_down)))
            return true;
    }
    return queue_has(cache, QUEUE_ANSWERS, number, carries_line_up);
}

bool snoop_explains_miss(struct cache *cache, const struct packet *packet, bool upgrade) {
    const uint64_t *wanted = map_find(&cache->contested, line_number(cache, packet));
    if (!wanted && !upgrade)
        return false;
    bool truly = !wanted || ranges_overlap(*wanted, byte_range(cache, packet, access_bytes(cache, packet)));
    if (hands_over(cache, packet))
        map_remove(&cache->contested, line_number(cache, packet));
    cache->sharing.coherence_misses++;
    cache->sharing.upgrades += upgrade;
    cache->sharing.true_sharing_misses += truly;
    cache->sharing.false_sharing_misses += !truly;
    return true;
}
