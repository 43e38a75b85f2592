#include "cache/upkeep.h"

#include "cache/internal.h"

bool cache_holds(const struct port *port, uint64_t address) {
    const struct cache *cache = cache_of(port->owner);
    return cache->config.perfect || tags_find(&cache->tags, address >> cache->line_shift);
}

void cache_refetch(struct port *port, const struct packet *packet) {
    struct cache *cache = cache_of(port->owner);
    struct packet data;
    untimed_catch_up(cache);
    cache->untimed = true;
    cache_fetch_now(cache, packet, false, &data);
    cache_fill(cache, &data, granted_flags(cache, &data));
    cache->untimed = false;
}

static void maintain_line(struct cache *cache, enum cache_upkeep upkeep, struct line *line) {
    static const struct packet no_cause = {0};
    if (!line || line->number == NO_LINE)
        return;
    struct line before = *line;
    line->flags &= ~LINE_DIRTY;
    if (upkeep == UPKEEP_INVALIDATE) {
        remove_line(cache, line, NULL);
        if (cache->agent)
            report_if_last(cache, before.number, &no_cause, 0);
    } else if (before.flags & LINE_DIRTY) {
        send_victim(cache, before, origin_of(cache, line, &no_cause), &no_cause, 0);
    }
}

void cache_maintain(struct port *port, enum cache_upkeep upkeep, uint64_t address, uint64_t size) {
    struct cache *cache = cache_of(port->owner);
    untimed_catch_up(cache);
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
