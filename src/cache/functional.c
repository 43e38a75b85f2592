/* Accesses with no timing: a miss calls the level below and returns with its line. */
#include "cache/functional.h"

void cache_fetch_now(struct cache *cache, const struct packet *origin, bool present, struct packet *data) {
    make_request(cache, data, origin, present);
    data->level = LEVEL_MEMORY;
    cache_send_down(cache, data, 0);
    cache->stats.bytes_from_below += cache->config.line;
}

static void perform_miss(struct cache *cache, struct packet *packet, const struct line *line) {
    count_miss(cache, packet, line);
    if (UNLIKELY(skips_fetch(cache, packet, line))) {
        serve_without_fetch(cache, packet, 0);
        return;
    }
    struct packet data;
    cache_fetch_now(cache, packet, line, &data);
    struct line passing = {.flags = granted_flags(cache, &data)};
    packet->level = data.level;
    serve(cache, hands_over(cache, packet) ? &passing : install(cache, packet, passing.flags), packet, 0);
}

static ALWAYS_INLINE void perform_access(struct cache *cache, struct packet *packet, bool trains) {
    struct line always = {.flags = LINE_WRITABLE};
    struct line *line = cache->config.perfect ? &always : tags_find(&cache->tags, line_number(cache, packet));
    bool hit = satisfies(cache, line, packet), first_use = hit && count_hit(cache, packet, line);
    if (cache->prefetcher && trains)
        prefetch_train(cache, packet, hit, first_use, 0);
    if (hit)
        serve_resident(cache, line, packet, 0);
    else
        perform_miss(cache, packet, line);
}

void cache_perform(struct cache *cache, struct packet *packet) {
    if (is_victim(packet))
        absorb_victim(cache, packet);
    else if (UNLIKELY(is_prefetch_order(cache, packet)))
        prefetch_line(cache, packet, line_number(cache, packet), 0);
    else
        perform_access(cache, packet, true);
}

/* A prefetch below the first level waits for the cache's next read. Made sooner, it could evict the line that is on
 * its way up, which no snoop would then find. */
static void perform_from_port(struct cache *cache, struct packet *packet, uint32_t port) {
    bool was_untimed = cache->untimed;
    cache->untimed = true;
    if (UNLIKELY(cache->prefetches.count) && !is_victim(packet) && !was_untimed)
        prefetch_drain(cache);
    if (UNLIKELY(cache->directory) && !is_prefetch_order(cache, packet))
        directory_perform(cache->directory, packet, port);
    else
        cache_perform(cache, packet);
    if (UNLIKELY(cache->prefetches.count) && cache->level == 0)
        prefetch_drain(cache);
    cache->untimed = was_untimed;
}

void cache_functional_from_above(struct port *port, struct packet *packet) {
    perform_from_port(cache_of(port->owner), packet, port->index);
}

void cache_access_now(struct cache *cache, struct packet *packet) {
    perform_from_port(cache, packet, 0);
}

void cache_access_untrained(struct cache *cache, struct packet *packet) {
    cache->untimed = true;
    perform_access(cache, packet, false);
    cache->untimed = false;
}

void cache_functional_from_below(struct port *port, struct packet *packet) {
    snoop_apply(cache_of(port->owner), packet);
}

void cache_refetch(struct cache *cache, const struct packet *packet) {
    struct packet data;
    cache->untimed = true;
    cache_fetch_now(cache, packet, false, &data);
    install(cache, packet, granted_flags(cache, &data));
    cache->untimed = false;
}

static void maintain_line(struct cache *cache, enum cache_upkeep upkeep, struct line *line) {
    if (!line || line->number == NO_LINE)
        return;
    struct line before = *line;
    revoke_lease(cache, line);
    line->flags &= ~LINE_DIRTY;
    if (upkeep == UPKEEP_INVALIDATE) {
        remove_line(cache, line);
        if (cache->agent)
            report_if_last(cache, before.number, &(struct packet){0}, 0);
    } else if (before.flags & LINE_DIRTY) {
        send_victim(cache, before, &(struct packet){0}, 0);
    }
}

void cache_maintain(struct cache *cache, enum cache_upkeep upkeep, uint64_t address, uint64_t size) {
    cache->untimed = true;
    if (size) {
        uint64_t first = address >> cache->line_shift;
        uint64_t lines = divide_up((address & (cache->config.line - 1)) + size, cache->config.line);
        for (uint64_t i = 0; i < lines; i++)
            maintain_line(cache, upkeep, tags_find(&cache->tags, first + i));
    } else {
        for (size_t slot = 0; slot < tags_count(&cache->tags); slot++)
            maintain_line(cache, upkeep, &cache->tags.lines[slot]);
    }
    cache->untimed = false;
}
