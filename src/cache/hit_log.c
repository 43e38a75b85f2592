/* Keeping the log of hits, and draining it into the cache's observers. */
#include "cache/links.h"
#include "cache/observers.h"

#include <string.h>

void hit_log_init(struct hit_log *log) {
    log->head = log->tail = 1;
    log->alarm = TICK_NEVER;
    memset(&log->keys[1], 0xff, HIT_LOG_SIZE * sizeof *log->keys);
}

/* Gives back the places of the hits that have been drained. */
static void compact(struct hit_log *log) {
    struct packet pending[HIT_LOG_SIZE];
    uint64_t count = log->tail - log->head;
    for (uint64_t i = 0; i < count; i++) {
        uint64_t key = log->keys[log->head + i];
        pending[i] = *hit_log_at(log, key);
        log->keys[1 + i] = (hit_key_time(key) << HIT_LOG_BITS) + 1 + i;
    }
    memcpy(&log->hits[1], pending, count * sizeof *pending);
    log->head = 1;
    log->tail = 1 + count;
    memset(&log->keys[log->tail], 0xff, (HIT_LOG_SIZE - log->tail) * sizeof *log->keys);
}

void hit_log_forget_slot(struct hit_log *log, uint32_t slot) {
    for (const uint64_t *key = &log->keys[log->head]; *key != NO_HIT; key++)
        if (hit_log_at(log, *key)->tag == slot)
            hit_log_at(log, *key)->tag = NO_SLOT;
}

static ALWAYS_INLINE struct line *line_of_hit(const struct cache *cache, const struct packet *hit) {
    return LIKELY(hit->tag != NO_SLOT) ? &cache->tags.lines[hit->tag] : NULL;
}

void hit_log_drain(struct cache *cache, tick_t until) {
    struct hit_log *log = &cache->front->log;
    const uint64_t *key = &log->keys[log->head];
    for (uint64_t end = (until + 1) << HIT_LOG_BITS; *key < end; key++) {
        struct packet *hit = hit_log_at(log, *key);
        struct line *line = line_of_hit(cache, hit);
        DEBUG_ASSERT(!line || line->number == line_number(cache, hit));
        unsigned observers = probe_observers(cache, hit->cause) & ~(hit->flags ? OBSERVER_PREFETCHER : 0);
        /* The compiler makes a copy for the usual case. */
        if (observers == (OBSERVER_PREFETCHER | OBSERVER_FIRST_USES))
            observe_hit(cache, hit, line, hit_key_time(*key), OBSERVER_PREFETCHER | OBSERVER_FIRST_USES);
        else
            observe_hit(cache, hit, line, hit_key_time(*key), observers);
    }
    log->head = (uint64_t)(key - log->keys);
}

void hit_log_drain_quiet(struct cache *cache) {
    tick_t before = min_u64(component_now(&cache->component), cache->front->log.alarm);
    if (before)
        hit_log_drain(cache, before - 1);
}

void hit_log_make_room(struct cache *cache) {
    hit_log_drain_quiet(cache);
    compact(&cache->front->log);
    if (UNLIKELY(component_now(&cache->component) > hit_key_time(NO_HIT) / 2)) {
        struct error error;
        error_set(&error, "the run has passed the limit of 2^55 ticks; lower machine.tick_frequency");
        component_fail(&cache->component, &error);
    }
}

void hit_log_drain_all(struct cache *cache) {
    struct hit_log *log = &cache->front->log;
    hit_log_drain(cache, hit_key_time(NO_HIT) - 1);
    hit_log_init(log);
    event_deschedule(&cache->events[EVENT_HIT_ALARM]);
}

NEVER_INLINE void hit_log_set_alarm(struct cache *cache, tick_t when) {
    /* No later probe can come before a hit that is due now, so it needs no alarm. */
    if (when <= component_now(&cache->component)) {
        hit_log_drain(cache, when);
        return;
    }
    cache->front->log.alarm = when;
    schedule_by(&cache->events[EVENT_HIT_ALARM], when + cache->miss_latency);
}

void hit_log_alarm_rings(struct cache *cache) {
    struct hit_log *log = &cache->front->log;
    hit_log_drain(cache, component_now(&cache->component));
    log->alarm = TICK_NEVER;
    for (const uint64_t *key = &log->keys[log->head]; *key != NO_HIT; key++) {
        const struct packet *hit = hit_log_at(log, *key);
        if (hit_needs_alarm(cache, hit, line_of_hit(cache, hit))) {
            hit_log_set_alarm(cache, hit_key_time(*key));
            return;
        }
    }
}
