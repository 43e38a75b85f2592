/* Hits that a core asks for with no packet, and the leases that let it skip even the asking. */
#include "cache/internal.h"

static ALWAYS_INLINE void hold(struct cache *cache, const struct line *line, tick_t when) {
    tick_t *until = &cache->held_until[tags_slot(&cache->tags, line)];
    *until = max_u64(*until, when);
}

static NEVER_INLINE bool try_any_hit(struct cache *cache, uint64_t address, uint64_t virtual_address, uint64_t pc,
                                     enum packet_cause cause, tick_t when) {
    struct line always = {.flags = LINE_WRITABLE};
    struct line *line =
        UNLIKELY(cache->config.perfect) ? &always : tags_find(&cache->tags, address >> cache->line_shift);
    if (!line || cache->blocked)
        return false;
    if (cause == CAUSE_STORE && (cache->config.write_policy == WRITE_THROUGH || !(line->flags & LINE_WRITABLE)))
        return false;
    if (!bookings_take(&cache->leases->bookings, when))
        return false;
    struct packet packet = {.address = address,
                            .virtual_address = virtual_address,
                            .pc = pc,
                            .core = cache->state.last_core,
                            .space = cache->state.last_space,
                            .kind = cause == CAUSE_STORE ? PACKET_WRITE : PACKET_READ,
                            .cause = (uint8_t)cause};
    bool first_use = count_hit(cache, &packet, line);
    line->flags |= cause == CAUSE_STORE ? LINE_DIRTY : 0;
    if (line != &always)
        hold(cache, line, when);
    if (UNLIKELY(cache->prefetcher))
        prefetch_train(cache, &packet, true, first_use, when);
    return true;
}

void cache_follow_trail(struct cache *cache) {
    struct leases *leases = cache->leases;
    if (leases && leases->trail_length) {
        classifier_access_all(&cache->classifier, leases->trail, leases->trail_length);
        leases->trail_length = 0;
    }
}

void cache_grant_lease(struct cache *cache, const struct line *line) {
    /* A trail does not say which hits were stores, so they must allocate as loads do. */
    bool takes_stores = (line->flags & LINE_DIRTY) && line_is_ready(line, CAUSE_STORE) &&
                        (cache->config.write_allocate || !cache->config.classify);
    *lease_of(cache->leases, line->number) = (struct lease){
        .read_key = line->number + 1,
        .write_key = takes_stores ? line->number + 1 : 0,
        .held_until = &cache->held_until[tags_slot(&cache->tags, line)],
        .rank = narrow_rank(&cache->tags.narrow[line->set], line->way),
    };
}

static NEVER_INLINE bool try_unleased_hit(struct cache *cache, struct line *line, enum packet_cause cause,
                                          tick_t when) {
    if (!bookings_take(&cache->leases->bookings, when))
        return false;
    hold(cache, line, when);
    plain_hit(cache, line, line->set, line->way, cause);
    if (UNLIKELY(cache->config.classify))
        cache_classify(cache, line->number, cause == CAUSE_STORE);
    if (cache->grants_leases)
        cache_grant_lease(cache, line);
    return true;
}

bool cache_try_hit(struct port *port, uint64_t address, uint64_t virtual_address, uint64_t pc, enum packet_cause cause,
                   tick_t when) {
    struct cache *cache = cache_of(port->owner);
    if (UNLIKELY(!cache->plain_but_for_classes || cache->blocked || cache->component.debug_flags))
        return try_any_hit(cache, address, virtual_address, pc, cause, when);
    uint64_t number = address >> cache->line_shift;
    unsigned way;
    struct line *line = narrow_find(&cache->tags, tags_masked_set(&cache->tags, number), number, &way);
    if (!line) {
        lease_deny(cache->leases, number);
        return false;
    }
    if (UNLIKELY(!line_is_ready(line, cause)))
        return try_any_hit(cache, address, virtual_address, pc, cause, when);
    return try_unleased_hit(cache, line, cause, when);
}
